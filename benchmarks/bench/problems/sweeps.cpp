// inclusive_scan and compact_indices.
#include "bench/problem.hpp"
#include "bench/twins.hpp"

namespace bench {
namespace {

constexpr std::size_t word = sizeof(cl_uint);

// n words in, and up to n words out.
class Sweep : public Problem {
 public:
  Sweep(const Case& settings, Device& device)
      : device_(device),
        count_(settings.size("n")),
        in_offset_(settings.number("offset", 0)),
        out_offset_(settings.number("output_offset", in_offset_)) {
    if (count_ > CL_UINT_MAX) settings.refuse("n should be below 2^32");
    in_ = device.allocate(in_offset_ + count_, word);
    out_ = device.allocate(out_offset_ + count_, word);
    inputs = {{in_, in_offset_ * word, count_ * word}};
    outputs = {{out_, out_offset_ * word, count_ * word}};
  }

  std::vector<Floor> floors(const KernelSet&) override { return {copy_floor(device_, in_, out_, count_ * word)}; }

 protected:
  Device& device_;
  cl_ulong count_, in_offset_, out_offset_;
  cl::Buffer in_, out_;
};

class Scan : public Sweep {
 public:
  Scan(const Case& settings, Device& device) : Sweep(settings, device) {
    device.fill("fill_random", in_offset_ + count_, in_, cl_uint{1});
  }

  std::function<void()> bind(KernelSet& kernels, Record&) override {
    return [this, &kernels] { kernels.workspace.inclusive_scan({in_, in_offset_}, {out_, out_offset_}, count_); };
  }

  bool is_right() override { return device_.tally("tally_sums", count_, in_, in_offset_, out_, out_offset_) == count_; }

  Twin twin() override {
    return {"std::inclusive_scan", [this](const HostPorts& host) {
              twins::scan(static_cast<cl_uint*>(host.inputs[0]), count_, static_cast<cl_uint*>(host.outputs[0]));
            }};
  }
};

class Compaction : public Sweep {
 public:
  Compaction(const Case& settings, Device& device) : Sweep(settings, device), selected_(device.allocate(1, word)) {
    const std::size_t percent = settings.number("kept", 50);
    if (percent > 100) settings.refuse("kept is a percentage");
    device.fill("fill_flags", in_offset_ + count_, in_, static_cast<cl_uint>(percent));
    outputs.push_back({selected_, 0, word});
  }

  std::function<void()> bind(KernelSet& kernels, Record&) override {
    return [this, &kernels] {
      kernels.workspace.compact_indices({in_, in_offset_}, {out_, out_offset_}, selected_, count_);
    };
  }

  bool is_right() override {
    const std::size_t flagged = device_.tally("tally_flags", count_, in_, in_offset_);
    return device_.read<cl_uint>(selected_, 0, 1).front() == flagged &&
           device_.tally("tally_indices", flagged, in_, in_offset_, count_, out_, out_offset_) == flagged;
  }

  Twin twin() override {
    return {"branch-free loop", [this](const HostPorts& host) {
              *static_cast<cl_uint*>(host.outputs[1]) =
                  twins::compact(static_cast<cl_uint*>(host.inputs[0]), count_, static_cast<cl_uint*>(host.outputs[0]));
            }};
  }

 private:
  cl::Buffer selected_;
};

}  // namespace

std::unique_ptr<Problem> make_scan(const Case& settings, Device& device) {
  settings.allow_only({"n", "offset", "output_offset"});
  return std::make_unique<Scan>(settings, device);
}

std::unique_ptr<Problem> make_compaction(const Case& settings, Device& device) {
  settings.allow_only({"n", "offset", "output_offset", "kept"});
  return std::make_unique<Compaction>(settings, device);
}

}  // namespace bench
