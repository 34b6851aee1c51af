#include "tune/workload.hpp"

#include <chrono>

#include "bench/round_trip.hpp"
#include "runtime/runtime.hpp"

namespace tune {
namespace {

// Longer than a sort's launches take on a slow driver, and short enough for many trials.
constexpr double busy_seconds = 300e-6;

// Calls in a row hide what a driver takes to finish a queue, and the quickest of three rounds hides a disturbance.
bool keeps_busy(const std::function<void()>& call, const cl::CommandQueue& queue) {
  constexpr int rounds = 3, calls = 12;
  for (int round = 0; round < rounds; ++round) {
    queue.finish();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    queue.finish();
    if (std::chrono::steady_clock::now() - start < std::chrono::duration<double>(calls * busy_seconds)) return false;
  }
  return true;
}

}  // namespace

Workload::Workload(const bench::Case& settings, bench::Device& device, bench::KernelSet& kernels)
    : name_(settings.text()), device_(&device), kernels_(&kernels), problem_(make_problem(settings, device)) {
  bench::Record unused;
  call_ = problem_->bind(kernels, unused);
}

std::optional<Workload> Workload::from(const bench::Row& row, const Tuning& tuning, bench::Device& device,
                                       bench::KernelSet& kernels) {
  std::optional<Workload> chosen;
  kernels.runtime().retune(tuning);
  try {
    for (const bench::Case& settings : row.cases) {
      chosen = Workload(settings, device, kernels);
      for (std::size_t i = 0; i < chosen->problem_->calls_to_warm; ++i) chosen->call_();
      if (&settings == &row.cases.back() || keeps_busy(chosen->call_, device.queue())) break;
    }
  } catch (const bench::TooLarge&) {
    return chosen;
  }
  return chosen;
}

std::string Workload::plan(const Tuning& tuning) const {
  clprim::detail::Runtime& runtime = kernels_->runtime();
  runtime.retune(tuning);
  runtime.rehearsal.emplace();
  try {
    call_();
  } catch (...) {
    runtime.rehearsal.reset();
    throw;
  }
  return std::exchange(runtime.rehearsal, std::nullopt).value_or("");
}

Comparison Workload::compare(const Tuning& first, const Tuning& second, double seconds) const {
  std::vector<bench::Arm> arms;
  for (const Tuning* tuning : {&first, &second}) {
    bench::Arm& arm = arms.emplace_back();
    arm.call = [this, tuning, &runtime = kernels_->runtime()] {
      runtime.retune(*tuning);
      call_();
    };
    arm.finish = [this] { device_->queue().finish(); };
  }
  arms[1].spoil = [this] { spoil_outputs(*device_, *problem_); };
  arms[1].is_right = [this] { return problem_->is_right(); };
  measure(arms, seconds);
  return {arms[0].record.number("median_us"), arms[1].record.number("median_us"), paired_ratio(arms[1], arms[0]),
          arms[1].record.word("check") == "right"};
}

}  // namespace tune
