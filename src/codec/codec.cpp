#include "tilework/codec.hpp"

#include "codec/header.hpp"
#include "codec/measure.hpp"
#include "tilework/loops/stencil_checks.hpp"

namespace tilework {
namespace detail::codec {
namespace {

using Bytes = View<const std::byte, 1>;

// The errors of a header or a block read on from a name.
template <class Step>
auto naming(const char* name, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    fail(name, ' ', error.what());
  }
}

template <class T>
Array<std::byte, 1> compress_as(const AnyView& any, const ErrorBound& bound, Header header) {
  const View<const T, 3> values(any.device(), static_cast<const T*>(any.data()), header.shape,
                                in_three_axes(any.strides(), 0));
  header.bound = absolute_bound(bound, bound.is_relative ? finite_range(values) : Range{});
  auto stream = encode(Encoding<T>{values, {}, header.blocks(), header.bound}, kHeaderBytes);
  header.block_bytes = stream.size() - header.blocks_at();
  const auto bytes = header.serialise();
  copy(host_view(bytes), stream.view().subview({{0}, {kHeaderBytes}}));
  return stream;
}

Header read_header(const Bytes& stream) {
  const auto bytes = to_vector(stream.subview({{0}, {min(stream.size(), kHeaderBytes)}}));
  return naming("the stream", [&] { return Header::parse(bytes, stream.size()); });
}

Header read_header(const Bytes& stream, NumberType type, int rank) {
  const Header header = read_header(stream);
  require(header.type == type, "the stream holds ", header.type, "; expected ", type);
  require(header.rank == rank, "the stream has shape ", format_shape(header.info().shape),
          "; expected ", rank, rank == 1 ? " axis" : " axes");
  return header;
}

}  // namespace

Index<3> stored_shape(const Bytes& stream, NumberType type, int rank) {
  const Header header = read_header(stream, type, rank);
  return header.reordered(header.shape);
}

template <class T>
void decompress(const Bytes& stream, int rank, const Box<3>* box, const View<T, 3>& values) {
  const Device& device = stream.device();
  const Header header = read_header(stream, number_type<T>(), rank);
  const Index<3> shape = header.reordered(header.shape);
  const Box<3> wanted = box != nullptr ? *box : Box<3>{{}, shape};
  header.require_inside(wanted);
  require(values.shape() == wanted.shape(), "values has shape ",
          format_shape(header.own_axes(values.shape())), "; expected ",
          format_shape(header.own_axes(wanted.shape())));
  require_argument("values", values, device, values.shape());
  require_distinct_cells("values", untyped(values));
  require(!overlaps(untyped(values), untyped(stream)),
          "values shares memory with the stream; expected separate arrays");

  const bool is_aligned =
      stream.is_contiguous() && reinterpret_cast<std::uintptr_t>(stream.data()) % kIndexBytes == 0;
  const auto aligned = is_aligned ? Array<std::byte, 1>() : to_device(device, stream);
  const std::byte* bytes = is_aligned ? stream.data() : aligned.data();
  const auto words_at = [&](std::int64_t at) { return reinterpret_cast<const Word*>(bytes + at); };
  if (box == nullptr && header.attachment_bytes > 0) {
    const std::uint64_t sum =
        checksum_on(device, words_at(header.attachment_at()), header.attachment_bytes / kWordBytes);
    require(sum == header.attachment_checksum, "the stream is damaged in its SEG-Y headers");
  }
  const CodedPiece piece{reinterpret_cast<const IndexEntry*>(bytes + kHeaderBytes),
                         words_at(header.blocks_at()),
                         header.block_bytes,
                         {},
                         header.blocks()};
  const View<T, 3> stored(values.device(), values.data(), header.reordered(values.shape()),
                          header.reordered(values.strides()));
  const auto damaged =
      decode(Decoding<T>(piece, header.reordered(wanted.begin), stored, header.is_whole_numbers));
  if (damaged) fail("the stream ", header.damage_at(*damaged));
}

template void decompress(const Bytes&, int, const Box<3>*, const View<float, 3>&);
template void decompress(const Bytes&, int, const Box<3>*, const View<double, 3>&);

}  // namespace detail::codec

Array<std::byte, 1> compress(const AnyView& values, const ErrorBound& bound) {
  using namespace detail::codec;
  detail::require(values.has_value(), "values is left out; expected an array");
  check_bound(bound);
  const Header header = naming("values", [&] { return Header::of(values.type(), values.shape()); });
  return values.type() == NumberType::float32 ? compress_as<float>(values, bound, header)
                                              : compress_as<double>(values, bound, header);
}

CompressedInfo compressed_info(View<const std::byte, 1> stream) {
  return detail::codec::read_header(stream).info();
}

}  // namespace tilework
