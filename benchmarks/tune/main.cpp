// clprim_tune: finds the tuning that suits a device, and writes it to a file. See docs/tuning.md.
#include <CLI/CLI.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/format.hpp>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>

#include "common/failure.hpp"
#include "runtime/runtime.hpp"
#include "tune/search.hpp"
#include "tune/workload.hpp"
#include "tuning/file.hpp"

namespace tune {
namespace {

constexpr double quick_seconds = 0.015, careful_seconds = 0.05;
constexpr double progress_seconds = 10;

struct Options {
  std::string device, output = "clprim-tuning.txt", kernels = "best";
  std::vector<std::string> operations, rows;
  double seconds = 300;
  bool print_rows = false;
};

// Each number in which the two differ, in this format of its name and its value in the first.
std::string differences(const Tuning& tuning, const Tuning& other, const std::string& format) {
  std::string text;
  for (const Tunable& each : clprim::detail::tunables()) {
    if (tuning.*each.field != other.*each.field) text += str(boost::format(format) % each.name % (tuning.*each.field));
  }
  return text;
}

// What a file that is about to be written holds for the machine's other devices.
std::string sections_of_other_devices(const std::string& path, const std::string& device) {
  std::ifstream file(path);
  std::string kept, section;
  bool is_other = false;
  for (std::string line; std::getline(file, line);) {
    section += line + '\n';
    boost::trim(line);
    if (boost::starts_with(line, "device")) is_other = boost::trim_copy(line.substr(std::strlen("device"))) != device;
    if (line != "end") continue;
    if (is_other) kept += section;
    section.clear();
  }
  return kept;
}

std::vector<bench::Row> chosen_rows(const Options& options) {
  std::vector<bench::Row> rows;
  if (options.rows.empty()) rows = bench::rows_of("tune");
  for (const std::string& text : options.rows) rows.push_back(bench::parse_row({}, text));
  for (const std::string& operation : options.operations) {
    if (bench::filtered(rows, {operation}, {}).empty()) throw std::invalid_argument("no case is of " + operation);
  }
  return bench::filtered(std::move(rows), options.operations, {});
}

class Tuner {
 public:
  explicit Tuner(const Options& options)
      : options_(options),
        device_(options.device),
        kernels_(device_.kernel_set(options.kernels)),
        start_(*kernels_.runtime().tuning),
        built_in_(built_in_tuning(kernels_.facts.identity)) {
    std::cout << "Device: " << device_.description() << '\n' << kernels_.workspace.tuning_report() << std::flush;
  }

  bool run(const std::vector<bench::Row>& rows) {
    for (const bench::Row& row : rows) add_workload(row);
    if (workloads_.empty()) throw std::runtime_error("no case fits the device");
    const Tuning tuned = search(start_, trials());
    if (elapsed() >= options_.seconds) progress("time is up; another run can start from this one's file");
    if (!report(tuned)) return false;
    write(tuned);
    return all_right_;
  }

 private:
  double elapsed() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count(); }

  void progress(const std::string& text) {
    last_progress_ = elapsed();
    std::cerr << boost::format("[%3.0f of %.0f s] %s\n") % last_progress_ % options_.seconds % text;
  }

  void add_workload(const bench::Row& row) {
    std::optional<Workload> workload;
    if (workloads_.empty() || elapsed() < options_.seconds)
      workload = Workload::from(row, built_in_, device_, kernels_);
    progress(workload ? "ready: " + workload->name() : "no memory or time for " + row.cases.front().text());
    if (workload) workloads_.push_back(std::move(*workload));
  }

  void complain(const std::string& fault, std::size_t workload, const Tuning& tuning) {
    progress(fault + ": " + workloads_[workload].name() + ", with" + differences(tuning, built_in_, " %s=%d"));
  }

  void pass_over(const clprim::Error& error, std::size_t workload, const Tuning& tuning) {
    complain(std::string("passed over (") + error.what() + ")", workload, tuning);
  }

  Trials trials() {
    Trials trials;
    trials.workloads = workloads_.size();
    trials.plan = [this](std::size_t workload, const Tuning& tuning) -> std::optional<std::string> {
      try {
        return workloads_[workload].plan(tuning);
      } catch (const clprim::Error& error) {
        if (differences(tuning, start_, "%s%d").empty()) throw;
        pass_over(error, workload, tuning);
        return {};
      }
    };
    trials.ratio = [this](std::size_t workload, const Tuning& present, const Tuning& candidate, bool careful) {
      try {
        const Comparison times = checked(workload, present, candidate, careful ? careful_seconds : quick_seconds);
        return times.second_is_right ? std::optional(times.ratio) : std::nullopt;
      } catch (const clprim::Error& error) {
        pass_over(error, workload, candidate);
        return std::optional<double>();
      }
    };
    trials.go_on = [this](const Tunable& tunable) {
      if (elapsed() >= options_.seconds) return false;
      if (elapsed() >= last_progress_ + progress_seconds) progress("trying " + std::string(tunable.name));
      return true;
    };
    trials.kept = [this](const Tunable& tunable, std::size_t value, double speed_up) {
      progress(str(boost::format("%s %d: %.2f times as fast") % tunable.name % value % speed_up));
    };
    return trials;
  }

  Comparison checked(std::size_t workload, const Tuning& first, const Tuning& second, double seconds) {
    const Comparison times = workloads_[workload].compare(first, second, seconds);
    if (!times.second_is_right) complain("WRONG RESULT", workload, second);
    all_right_ = all_right_ && times.second_is_right;
    return times;
  }

  // Says whether every result under this tuning is right.
  bool report(const Tuning& tuned) {
    const bool from_built_in = differences(start_, built_in_, "%s%d").empty();
    const auto line = [&](const auto& before, const auto& after, const auto& gain, const auto& over_built_in,
                          const std::string& name) {
      std::cout << boost::format("%10.1f %10.1f %9.2f") % before % after % gain;
      if (!from_built_in) std::cout << boost::format(" %14.2f") % over_built_in;
      std::cout << "  " << name << std::endl;
    };
    std::cout << " before us   after us  speed-up" << (from_built_in ? "" : "  over built-in") << '\n';
    double logs = 0, built_in_logs = 0;
    bool right = true;
    for (std::size_t i = 0; i < workloads_.size(); ++i) {
      const Comparison times = checked(i, start_, tuned, careful_seconds);
      const double of_built_in = from_built_in ? times.ratio : checked(i, built_in_, tuned, careful_seconds).ratio;
      line(times.first_us, times.second_us, 1 / times.ratio, 1 / of_built_in, workloads_[i].name());
      logs -= std::log(times.ratio), built_in_logs -= std::log(of_built_in);
      right = right && times.second_is_right;
    }
    const auto count = static_cast<double>(workloads_.size());
    line("", "", std::exp(logs / count), std::exp(built_in_logs / count), "geometric mean");
    return right;
  }

  void write(const Tuning& tuned) const {
    if (options_.print_rows) {
      std::cout << differences(tuned, built_in_, "TUNED(device, \"" + device_.name() + "\", %s, %d)\n");
    }
    const std::string others = sections_of_other_devices(options_.output, device_.name());
    std::ofstream file(options_.output);
    if (!(file << others << tuning_file({device_.name(), device_.driver()}, tuned, built_in_) << std::flush)) {
      throw std::runtime_error("cannot write " + options_.output);
    }
    std::cout << "Wrote " << options_.output << ". Name it in CLPRIM_TUNING, or give it to a workspace.\n";
  }

  const Options& options_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bench::Device device_;
  bench::KernelSet kernels_;
  Tuning start_, built_in_;
  std::vector<Workload> workloads_;
  double last_progress_ = 0;
  bool all_right_ = true;
};

// Finds a bad path before the minutes are spent, and leaves what is there.
void require_writable(const std::string& path) {
  const bool existed = std::ifstream(path).is_open();
  if (!std::ofstream(path, std::ios::app)) throw std::runtime_error("cannot write " + path);
  if (!existed) std::remove(path.c_str());
}

}  // namespace
}  // namespace tune

int main(int argc, char** argv) {
  tune::Options options;
  CLI::App app(
      "Finds the tuning that suits a device, and writes it to a file. Starts from CLPRIM_TUNING, if it is set.");
  app.add_option("rows", options.rows, "Tune for shapes of your own, such as \"top_k rows=16 columns=2^18 k=50\"");
  app.add_option("-o,--op", options.operations, "Only these operations")->delimiter(',')->allow_extra_args(false);
  app.add_option("-d,--device", options.device, "gpu, cpu, a number or part of a name; else CLPRIM_DEVICE, else a GPU");
  app.add_option("-t,--seconds", options.seconds, "When to stop searching")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("-f,--file", options.output, "The file to write")->capture_default_str();
  app.add_option("-k,--kernels", options.kernels, "Words of CLPRIM_KERNELS, and numbers to start from: scan_group=64")
      ->envname("CLPRIM_KERNELS");
  app.add_flag("--built-in-rows", options.print_rows, "Also print the result as rows for src/tuning/");
  CLI11_PARSE(app, argc, argv);

  try {
    const std::vector<bench::Row> rows = tune::chosen_rows(options);
    tune::require_writable(options.output);
    return tune::Tuner(options).run(rows) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    return example::report_failure("clprim_tune", error);
  }
}
