// Writes the programs that the library builds on each target GPU into a folder, for cross_compile.py: all of them, or
// enough to cover every value of every macro of every file. The operations themselves ask for them, on a mock device.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

#include "mock/shapes.hpp"

namespace {

struct Variant {
  std::string target, file, source, options;
  std::set<std::string> settings;  // What it would cover.
};

mock::Device device_for(const std::string& target) {
  if (target.rfind("sm_", 0) == 0) return mock::nvidia(static_cast<cl_uint>(std::stoul(target.substr(3))));
  return target.rfind("gfx", 0) == 0 ? mock::amd(target) : mock::intel(target);
}

// NVIDIA's targets differ by instructions that only add up, so a cover has a file on the first of them that builds it,
// and each of their capabilities somewhere. Other targets each have their own registers to spill.
std::set<std::string> settings_of(const Variant& variant, bool is_first_of_file) {
  const bool nvidia = variant.target.rfind("sm_", 0) == 0;
  std::set<std::string> settings{variant.target};
  if (!nvidia || is_first_of_file) settings.insert(variant.file + variant.target);
  // A proof that does not build costs a device its capability, so a cover has them all.
  if (variant.file.rfind("proofs/", 0) == 0) settings.insert(variant.target + variant.file + variant.options);
  std::istringstream words(variant.options);
  for (std::string word; words >> word;) {
    const bool is_shared = word.rfind("-DPTX", 0) == 0 || word == "-DINDEX_BITS=64";
    settings.insert((is_shared ? "" : variant.file) + variant.target.front() + word);
  }
  return settings;
}

void collect(const std::string& target, const char* kernels, std::vector<Variant>& variants) {
  setenv("CLPRIM_KERNELS", kernels, 1);
  mock::Jobs jobs(device_for(target));
  run_everything(jobs);
  for (const auto& [source, options] : jobs.driver.tally().builds) {
    const std::size_t quote = source.find('"') + 1;
    Variant variant{target, source.substr(quote, source.find('"', quote) - quote), source, options, {}};
    const auto is_earlier = [&](const Variant& other) { return other.file == variant.file && other.target != target; };
    variant.settings = settings_of(variant, std::none_of(variants.begin(), variants.end(), is_earlier));
    variants.push_back(std::move(variant));
  }
}

// Few variants that have every setting among them, chosen greedily.
std::vector<Variant> cover(std::vector<Variant> variants) {
  std::vector<Variant> chosen;
  while (true) {
    const Variant best = *std::max_element(variants.begin(), variants.end(), [](const Variant& a, const Variant& b) {
      return a.settings.size() < b.settings.size();
    });
    if (best.settings.empty()) return chosen;
    for (Variant& variant : variants) {
      for (const std::string& setting : best.settings) variant.settings.erase(setting);
    }
    chosen.push_back(best);
  }
}

}  // namespace

// Prints a line for each variant: its target, its file, the name of its source in the folder, and its options.
int main(int argc, char** argv) {
  const std::string extent = argc > 3 ? argv[2] : "";
  if (extent != "all" && extent != "cover") {
    std::cerr << "usage: kernel_variants FOLDER all|cover TARGET...\n";
    return 2;
  }
  std::vector<Variant> variants;
  for (const std::string& target : std::vector<std::string>(argv + 3, argv + argc)) {
    collect(target, "best", variants);
    if (target == "sm_90") collect(target, "index64", variants);
  }
  if (extent == "cover") variants = cover(variants);

  std::set<std::string> written;
  for (const Variant& variant : variants) {
    const std::string name = std::to_string(std::hash<std::string>()(variant.source)) + ".cl";
    if (written.insert(name).second) std::ofstream(std::string(argv[1]) + "/" + name) << variant.source;
    std::cout << variant.target << ' ' << variant.file << ' ' << name << variant.options << '\n';
  }
}
