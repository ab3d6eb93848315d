// Fixtures and utilities that all tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <complex>
#include <random>
#include <string>
#include <vector>

#include "tilework/core.hpp"
#include "tilework/detail/core/limits.hpp"

namespace tilework::testing {

using ::testing::HasSubstr;

/// The base of a suite whose tests run on each device. Follow it with TW_ON_EVERY_DEVICE(Suite).
class DeviceTest : public ::testing::TestWithParam<Device> {
 protected:
  static Device device() { return GetParam(); }
};

/// Lists the CPU and every GPU. The CPU has three threads, so that work splits unevenly on any
/// machine.
inline std::vector<Device> test_devices() {
  std::vector<Device> devices = Device::all();
  devices[0] = Device::cpu(3);
  return devices;
}

inline std::string device_label(const ::testing::TestParamInfo<Device>& info) {
  return info.param.kind() + (info.param.is_cuda() ? std::to_string(info.param.index()) : "");
}

#define TW_ON_EVERY_DEVICE(Suite) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(test_devices()), device_label)

/// The message of the Error that `call` throws.
template <class Call>
std::string error_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }

  template <class T>
  std::vector<std::complex<T>> complexes(std::size_t count) {
    std::vector<std::complex<T>> values(count);
    for (auto& value : values)
      value = {static_cast<T>(between(-1, 1)), static_cast<T>(between(-1, 1))};
    return values;
  }

 private:
  std::mt19937_64 engine_;
};

/// A matrix on a device, from its elements in C order.
template <class T>
Array<T, 2> matrix_on(const Device& device, const std::vector<T>& values, const Index<2>& shape) {
  return to_device(device, View<const T, 2>({}, values.data(), shape));
}

}  // namespace tilework::testing
