// Stands in for libFuzzer: gives the target seeded random inputs.
#include <cstdint>
#include <random>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main() {
  constexpr int inputs = 300;
  std::mt19937 random(1);
  for (int i = 0; i < inputs; ++i) {
    std::vector<std::uint8_t> input(random() % 400);
    for (std::uint8_t& byte : input) byte = static_cast<std::uint8_t>(random() >> (24 + random() % 8));
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
}
