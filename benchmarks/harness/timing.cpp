#include "harness/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>

namespace bench {
namespace {

constexpr double fewest_rounds = 3, planned_rounds = 7, most_rounds = 51;
// A batch this long hides the wait at its end. The time that is left goes into more rounds.
constexpr double enough_calls = 128, enough_seconds = 1e-3;
constexpr double microseconds = 1e6;

double time_batch(const Arm& arm, std::size_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < calls; ++i) arm.call();
  arm.finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Batch {
  std::size_t calls = 1;
  double seconds = 0;
};

// Warms the arm up, and finds how many calls are enough, within about `seconds`.
Batch size_batch(const Arm& arm, double seconds) {
  constexpr std::size_t growth = 4;
  constexpr double long_call = 0.02;
  arm.finish();  // Another arm's warm-up may still be running, and would pass for a long call.
  Batch batch{1, time_batch(arm, 1)};
  if (batch.seconds < long_call) batch.seconds = time_batch(arm, 1);  // The one before may have regrown scratch.
  while (batch.seconds * growth < std::min(seconds, growth * enough_seconds)) {
    batch.calls *= growth;
    batch.seconds = time_batch(arm, batch.calls);
  }
  const double call_seconds = batch.seconds / static_cast<double>(batch.calls);
  const double enough = std::max(enough_calls, enough_seconds / call_seconds);
  const double calls = std::round(std::clamp(seconds / call_seconds, 1.0, enough));
  return {static_cast<std::size_t>(calls), calls * call_seconds};
}

double quantile(std::vector<double> sorted, double fraction) {
  std::sort(sorted.begin(), sorted.end());
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return sorted[below] + (sorted[above] - sorted[below]) * (position - std::floor(position));
}

void summarise(Arm& arm, const Batch& batch) {
  Record& record = arm.record;
  const double median = quantile(arm.samples, 0.5);
  record.numbers["median_us"] = median * microseconds;
  record.numbers["spread"] = (quantile(arm.samples, 0.75) - quantile(arm.samples, 0.25)) / median;
  record.numbers["rounds"] = static_cast<double>(arm.samples.size());
  record.numbers["calls"] = static_cast<double>(batch.calls);
}

}  // namespace

void measure(std::vector<Arm>& arms, double seconds) {
  for (Arm& arm : arms) {
    arm.finish();
    arm.before_first_call();
    arm.record.numbers["first_call_us"] = time_batch(arm, 1) * microseconds;
    arm.after_first_call(arm.record);
  }

  std::vector<Batch> batches(arms.size());
  std::size_t rounds = 1;
  if (seconds > 0) {
    double round_seconds = 0;
    for (std::size_t i = 0; i < arms.size(); ++i) {
      batches[i] = size_batch(arms[i], seconds / planned_rounds / static_cast<double>(arms.size()));
      round_seconds += batches[i].seconds;
    }
    rounds = static_cast<std::size_t>(std::clamp(std::ceil(seconds / round_seconds), fewest_rounds, most_rounds));
  }

  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < arms.size(); ++turn) {
      // Every other round runs backwards, so that no arm always follows the same one.
      const std::size_t i = round % 2 == 0 ? turn : arms.size() - 1 - turn;
      Arm& arm = arms[i];
      const bool checked = round + 1 == rounds && arm.is_right;
      if (checked) {
        arm.spoil();
        arm.finish();
      }
      arm.samples.push_back(time_batch(arm, batches[i].calls) / static_cast<double>(batches[i].calls));
      if (checked) arm.record.words["check"] = arm.is_right() ? "right" : "wrong";
    }
  }
  for (std::size_t i = 0; i < arms.size(); ++i) summarise(arms[i], batches[i]);
}

double paired_ratio(const Arm& arm, const Arm& yardstick) {
  std::vector<double> ratios(arm.samples.size());
  std::transform(arm.samples.begin(), arm.samples.end(), yardstick.samples.begin(), ratios.begin(), std::divides<>());
  return quantile(ratios, 0.5);
}

}  // namespace bench
