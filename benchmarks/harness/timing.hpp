// Times several ways of doing a job against each other.
#pragma once

#include <functional>
#include <vector>

#include "harness/record.hpp"

namespace bench {

struct Arm {
  Record record;
  std::function<void()> call;
  // Waits for the calls so far.
  std::function<void()> finish = [] {};
  // Overwrites the results, which other arms may share, and says whether they are right. Floors have neither.
  std::function<void()> spoil{};
  std::function<bool()> is_right{};
  // Runs before the first call, and after it to note what it showed.
  std::function<void()> before_first_call = [] {};
  std::function<void(Record&)> after_first_call = [](Record&) {};
  std::vector<double> samples{};  // Seconds a call, in each round.
};

// Gives each arm a batch of calls in every round, for about `seconds` in all, and checks what its last batch wrote.
// Adds to each record first_call_us, median_us, spread, rounds, calls and check. With no time there is one round.
void measure(std::vector<Arm>& arms, double seconds);

// The median over the rounds of one arm's time over the other's, which a drifting machine disturbs least.
double paired_ratio(const Arm& arm, const Arm& yardstick);

}  // namespace bench
