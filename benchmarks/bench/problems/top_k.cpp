// top_k of f32 rows.
#include "bench/problems/ranking.hpp"
#include "bench/twins.hpp"

namespace bench {
namespace {

class TopK : public Problem {
 public:
  TopK(const Case& settings, Device& device)
      : device_(device),
        scores_{{}, settings.number("offset", 0), settings.size("rows"), settings.size("columns")},
        ranking_(device, scores_.rows, settings.size("k")) {
    if (ranking_.k > scores_.columns) settings.refuse("k should be at most columns");
    scores_.buffer = device.allocate(scores_.rows, (scores_.offset + scores_.columns) * sizeof(float));
    fill(settings.choice("data", {"random", "ascending", "descending", "equal", "narrow"}));
    inputs = {{scores_.buffer, scores_.offset * sizeof(float), count() * sizeof(float)}};
    outputs = ranking_.ports();
  }

  std::function<void()> bind(KernelSet& kernels, Record&) override {
    return [this, &kernels] {
      kernels.workspace.top_k({scores_.buffer, scores_.offset}, ranking_.values, ranking_.ids,
                              {scores_.rows, scores_.columns, ranking_.k});
    };
  }

  bool is_right() override { return ranking_.ranks(device_, scores_, 0); }

  Twin twin() override {
    return {"threshold and nth_element, threads", [this](const HostPorts& host) {
              twins::top_k(static_cast<float*>(host.inputs[0]), scores_.rows, scores_.columns, ranking_.k,
                           static_cast<float*>(host.outputs[0]), static_cast<cl_uint*>(host.outputs[1]));
            }};
  }

  std::vector<Floor> floors(const KernelSet&) override {
    return {read_floor(device_, scores_.buffer, count() * sizeof(float))};
  }

 private:
  std::size_t count() const { return scores_.rows * scores_.columns; }

  void fill(std::size_t data) const {
    struct Ramp {
      cl_int step;
      cl_uint jitter;
    };
    constexpr Ramp ramps[] = {{1, 1}, {-1, 1}, {0, 1}, {0, 1024}};  // In the order of the choices after "random".
    if (data == 0) {
      device_.fill("fill_normal", scores_.offset + count(), scores_.buffer, cl_uint{0}, cl_uint{1});
    } else {
      const Ramp ramp = ramps[data - 1];
      device_.fill("fill_ramp", count(), scores_.buffer, scores_.offset, scores_.columns, ramp.step, ramp.jitter);
    }
  }

  Device& device_;
  Scores scores_;
  Ranking ranking_;
};

}  // namespace

std::unique_ptr<Problem> make_top_k(const Case& settings, Device& device) {
  settings.allow_only({"rows", "columns", "k", "offset", "data"});
  return std::make_unique<TopK>(settings, device);
}

}  // namespace bench
