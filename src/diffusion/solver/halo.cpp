#include "diffusion/solver/halo.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "tilework/loops.hpp"

namespace tilework::detail::diffusion {
namespace {

// Copies between listed nodes. A null list stands for consecutive values.
template <class T>
struct CopyListed {
  const T* from;
  const Node* from_nodes;
  T* to;
  const Node* to_nodes;

  TW_FN void operator()(std::int64_t k) const {
    to[to_nodes != nullptr ? to_nodes[k] : k] = from[from_nodes != nullptr ? from_nodes[k] : k];
  }
};

template <class T>
void copy_listed(const Nodes& nodes, const CopyListed<T>& body) {
  for_each(for_nodes(nodes.device(), nodes.size()), nodes.size(), body);
}

template <class T>
Array<T, 1> listed(const T* values, const Nodes& nodes) {
  auto found = Array<T, 1>::uninitialized(nodes.device(), nodes.shape());
  copy_listed<T>(nodes, {values, nodes.data(), found.data(), nullptr});
  return found;
}

std::vector<Node> distinct_parents(const Node* first, std::size_t count) {
  std::vector<Node> parents(first, first + count);
  std::erase_if(parents, [](Node parent) { return parent >= kFloats; });
  std::sort(parents.begin(), parents.end());
  parents.erase(std::unique(parents.begin(), parents.end()), parents.end());
  return parents;
}

}  // namespace

// A box's slots are in the same order on both sides, because a box that is shifted is one cell
// thick in that direction.
Halo::Halo(const Ranks& ranks, const sparse::Grid& grid, const sparse::Ghosts& ghosts) {
  std::map<int, Route> by_peer;
  const auto add = [&](const sparse::Ghosts::Boxes& all, std::vector<Node> Route::* list) {
    for (std::size_t k = 0; k < all.boxes.size(); ++k) {
      const auto slots =
          to_vector(slots_of(select(grid, Cells::present, all.boxes[k]), grid.blocks()));
      std::vector<Node>& nodes =
          by_peer.try_emplace(all.peers[k], Route{all.peers[k], {}, {}}).first->second.*list;
      nodes.insert(nodes.end(), slots.begin(), slots.end());
    }
  };
  add(ghosts.leaving(), &Route::leaving);
  add(ghosts.arriving(), &Route::arriving);
  std::vector<Route> routes;
  routes.reserve(by_peer.size());
  for (auto& [peer, route] : by_peer) routes.push_back(std::move(route));
  *this = {ranks, grid.device(), std::move(routes)};
}

Halo::Halo(const Ranks& ranks, const Device& device, std::vector<Route> routes)
    : ranks_(ranks), routes_(std::move(routes)) {
  std::vector<Node> leaving;
  std::vector<Node> arriving;
  for (const Route& route : routes_) {
    leaving.insert(leaving.end(), route.leaving.begin(), route.leaving.end());
    arriving.insert(arriving.end(), route.arriving.begin(), route.arriving.end());
  }
  leaving_ = to_device(device, leaving);
  arriving_ = to_device(device, arriving);
}

template <class T>
void Halo::exchange(T* values) const {
  if (ranks_.size() == 1)
    return copy_listed<T>(leaving_, {values, leaving_.data(), values, arriving_.data()});
  const Array<T, 1> sent = listed(values, leaving_);
  auto received = Array<T, 1>::uninitialized(arriving_.device(), arriving_.shape());
  std::vector<Message> sends;
  std::vector<Message> receives;
  Box<1> to_peer{};
  Box<1> from_peer{};
  for (const Route& route : routes_) {
    to_peer = {to_peer.end, {to_peer.end[0] + std::ssize(route.leaving)}};
    from_peer = {from_peer.end, {from_peer.end[0] + std::ssize(route.arriving)}};
    sends.push_back(message_of(route.peer, sent.view().subview(to_peer)));
    receives.push_back(message_of(route.peer, received.view().subview(from_peer)));
  }
  detail::exchange(ranks_, sends, receives);
  copy_listed<T>(arriving_, {received.data(), nullptr, values, arriving_.data()});
}

template void Halo::exchange(float*) const;
template void Halo::exchange(double*) const;
template void Halo::exchange(Node*) const;

// Both sides of a route list the same parents in increasing order, so neither has to ask the other.
Halo Halo::coarsened(Node* parents, std::int64_t own) const {
  if (ranks_.size() == 1) return {};  // A periodic image has the parent of its original.
  const std::vector<Node> sent = to_vector(listed(parents, leaving_));
  std::vector<Node> received = to_vector(listed(parents, arriving_));
  const Node* to_peer = sent.data();
  Node* from_peer = received.data();
  std::vector<Route> routes;
  auto next = static_cast<Node>(own);
  for (const Route& route : routes_) {
    if (route.peer != ranks_.rank()) {
      const std::vector<Node> theirs = distinct_parents(from_peer, route.arriving.size());
      std::transform(from_peer, from_peer + route.arriving.size(), from_peer, [&](Node parent) {
        const auto at = std::lower_bound(theirs.begin(), theirs.end(), parent) - theirs.begin();
        return parent >= kFloats ? kNoParent : next + static_cast<Node>(at);
      });
      routes.push_back({route.peer, distinct_parents(to_peer, route.leaving.size()), theirs});
      std::iota(routes.back().arriving.begin(), routes.back().arriving.end(), next);
      next += static_cast<Node>(theirs.size());
    }
    to_peer += route.leaving.size();
    from_peer += route.arriving.size();
  }
  const Nodes renumbered = to_device(arriving_.device(), received);
  copy_listed<Node>(arriving_, {renumbered.data(), nullptr, parents, arriving_.data()});
  return {ranks_, arriving_.device(), std::move(routes)};
}

void share_parts(const Ranks& ranks, const std::vector<std::int64_t>& starts,
                 const View<std::byte, 1>& all, std::int64_t element_bytes) {
  const auto part = [&](int rank) {
    return all.subview({{starts[rank] * element_bytes}, {starts[rank + 1] * element_bytes}});
  };
  std::vector<Message> sends;
  std::vector<Message> receives;
  for (int peer = 0; peer < ranks.size(); ++peer) {
    if (peer == ranks.rank()) continue;
    sends.push_back({peer, part(ranks.rank())});
    receives.push_back({peer, part(peer)});
  }
  exchange(ranks, sends, receives);
}

std::vector<std::int64_t> starts_of_parts(const Ranks& ranks, std::int64_t count) {
  std::vector<std::int64_t> starts{0};
  for (const std::int64_t each : ranks.gather(count)) starts.push_back(starts.back() + each);
  return starts;
}

}  // namespace tilework::detail::diffusion
