// A group-by in the shape of TPC-H's query 1, on generated line items: filter by date, group by two flags, and sum
// several columns. The numbers of kept rows and of groups stay on the device, and one read at the end fetches it all.
#define CL_HPP_ENABLE_EXCEPTIONS
#include <clprim/clprim.hpp>

#include <array>
#include <iomanip>
#include <iostream>
#include <map>
#include <random>
#include <vector>

#include "common/device_flag.hpp"
#include "common/failure.hpp"

namespace {

using clprim::Reduction;
using clprim::Type;

constexpr std::size_t rows = 1000000;
constexpr cl_int days = 2526, last_day = days - 90;

// A group's key is 2 * its return flag + its line status.
constexpr std::size_t most_groups = 6;
constexpr unsigned key_bits = 3;

// Prices are in cents, and discounts and taxes in percent, so every sum is exact.
struct LineItems {
  std::vector<cl_int> key, ship_day, quantity, price, discount, tax;
};

enum Sum : std::size_t { of_rows, of_quantity, of_price, of_discount, of_discounted, of_charge, sum_count };
using Report = std::map<cl_long, std::array<cl_long, sum_count>>;  // By key.

constexpr const char* source = R"(
kernel void derive_columns(global const int* ship_day, global const int* price, global const int* discount,
                           global const int* tax, int last_day, global int* shipped, global int* discounted,
                           global long* charge) {
  const size_t i = get_global_id(0);
  shipped[i] = ship_day[i] <= last_day;
  discounted[i] = price[i] * (100 - discount[i]);
  charge[i] = (long)discounted[i] * (100 + tax[i]);
}
)";

LineItems generate() {
  std::mt19937 engine(1);
  const auto between = [&](cl_int least, cl_int most) { return std::uniform_int_distribution(least, most)(engine); };
  LineItems items;
  for (std::size_t i = 0; i < rows; ++i) {
    const cl_int day = between(1, days), quantity = between(1, 50);
    const bool open = day > days / 2, received = day + between(1, 30) <= days / 2;
    items.key.push_back(2 * (received ? 2 * between(0, 1) : 1) + (open ? 1 : 0));
    items.ship_day.push_back(day);
    items.quantity.push_back(quantity);
    items.price.push_back(quantity * between(90000, 210000));
    items.discount.push_back(between(0, 10));
    items.tax.push_back(between(0, 8));
  }
  return items;
}

Report query_on_device(const cl::Device& device, LineItems& items) {
  const cl::Context context(device);
  cl::CommandQueue queue(context, device);
  const cl::Program program(context, source);
  program.build("-cl-std=CL1.2");
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer, cl::Buffer, cl_int, cl::Buffer, cl::Buffer, cl::Buffer> derive(
      program, "derive_columns");

  const auto upload = [&](std::vector<cl_int>& column) {
    return cl::Buffer(queue, column.begin(), column.end(), true);
  };
  const auto words = [&](std::size_t length) { return cl::Buffer(context, CL_MEM_READ_WRITE, 4 * length); };
  const cl::Buffer key = upload(items.key), ship_day = upload(items.ship_day), quantity = upload(items.quantity);
  const cl::Buffer price = upload(items.price), discount = upload(items.discount), tax = upload(items.tax);
  const cl::Buffer shipped = words(rows), discounted = words(rows), charge = words(2 * rows);
  const cl::Buffer kept = words(rows), kept_count = words(1), kept_keys = words(rows);
  const cl::Buffer offsets = words(rows + 1), in_order = words(2 * rows);

  // Everything that the host will read lies in one buffer.
  struct {
    std::array<std::array<cl_long, most_groups>, sum_count> sums;
    std::array<cl_long, most_groups> keys;
    cl_uint groups;
  } answer{};
  const cl::Buffer results(context, CL_MEM_READ_WRITE, sizeof answer);
  const clprim::View group_keys(results, sum_count * most_groups);
  const clprim::View group_count(results, (sizeof answer.sums + sizeof answer.keys) / sizeof(cl_uint));

  clprim::Workspace workspace(queue);
  const cl::Event derived =
      derive({queue, cl::NDRange(rows)}, ship_day, price, discount, tax, last_day, shipped, discounted, charge);

  // WHERE, and GROUP BY: the kept rows' numbers in the order of their keys, and the offset of each group among them.
  workspace.compact_indices(shipped, kept, kept_count, rows, {derived});
  workspace.gather(key, kept, kept_keys, {rows, rows, sizeof(cl_int), kept_count});
  const clprim::Elements keys{rows, Type::u32, kept_count};
  workspace.sort_pairs(kept_keys, kept, kept_keys, kept, keys, {clprim::Order::smallest, 0, key_bits});
  workspace.find_runs(kept_keys, {}, offsets, group_count, keys);

  // SUM: each column is put in that order, and each of its groups is summed in 64 bits.
  const clprim::Segments groups{most_groups, offsets, group_count};
  const auto sum = [&](const cl::Buffer& column, Type type, Sum place) {
    const std::size_t bytes = type == Type::i64 ? sizeof(cl_long) : sizeof(cl_int);
    workspace.gather(column, kept, in_order, {rows, rows, bytes, kept_count});
    workspace.reduce(in_order, {results, place * most_groups}, {rows, type, {}, groups}, {Reduction::sum, Type::i64});
  };
  sum(shipped, Type::i32, of_rows);
  sum(quantity, Type::i32, of_quantity);
  sum(price, Type::i32, of_price);
  sum(discount, Type::i32, of_discount);
  sum(discounted, Type::i32, of_discounted);
  sum(charge, Type::i64, of_charge);
  const clprim::Waits done{
      workspace.reduce(kept_keys, group_keys, {rows, Type::u32, {}, groups}, {Reduction::min, Type::i64})};
  queue.enqueueReadBuffer(results, CL_TRUE, 0, sizeof answer, &answer, &done);

  Report report;
  for (std::size_t group = 0; group < answer.groups; ++group) {
    for (std::size_t i = 0; i < sum_count; ++i) report[answer.keys.at(group)][i] = answer.sums[i].at(group);
  }
  return report;
}

Report query_on_host(const LineItems& items) {
  Report report;
  for (std::size_t i = 0; i < rows; ++i) {
    if (items.ship_day[i] > last_day) continue;
    auto& sums = report[items.key[i]];
    const cl_long discounted = cl_long{items.price[i]} * (100 - items.discount[i]);
    sums[of_rows] += 1;
    sums[of_quantity] += items.quantity[i];
    sums[of_price] += items.price[i];
    sums[of_discount] += items.discount[i];
    sums[of_discounted] += discounted;
    sums[of_charge] += discounted * (100 + items.tax[i]);
  }
  return report;
}

void print(const Report& report) {
  std::cout << "Flag Status     Rows" << std::fixed << std::setprecision(2);
  for (const char* title : {"Price", "Discounted", "Charge", "Mean quantity", "Mean discount"}) {
    std::cout << std::setw(16) << title;
  }
  for (const auto& [key, sums] : report) {
    const auto over = [&sums = sums](Sum sum, cl_long divisor) {
      return static_cast<double>(sums[sum]) / static_cast<double>(divisor);
    };
    std::cout << '\n'
              << "ANR"[key / 2] << "    "
              << "FO"[key % 2] << std::setw(14) << sums[of_rows];
    for (const double value : {over(of_price, 100), over(of_discounted, 10000), over(of_charge, 1000000),
                               over(of_quantity, sums[of_rows]), over(of_discount, 100 * sums[of_rows])}) {
      std::cout << std::setw(16) << value;
    }
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  LineItems items = generate();
  const Report report = query_on_device(example::device_from_command_line(argc, argv), items);
  if (report != query_on_host(items)) throw std::runtime_error("the CPU disagrees");
  print(report);
  std::cout << "The CPU agrees.\n";
} catch (const std::exception& error) {
  return example::report_failure("group_by", error);
}
