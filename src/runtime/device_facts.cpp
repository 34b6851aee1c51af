#include "runtime/device_facts.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/driver.hpp"
#include "tuning/tuning.hpp"

namespace clprim::detail {
namespace {

constexpr cl_device_info nv_compute_capability_major = 0x4000;
constexpr cl_device_info nv_compute_capability_minor = 0x4001;
constexpr cl_device_info intel_subgroup_sizes = 0x4108;

// Larger groups seldom pay, and many drivers refuse them for a kernel with many registers.
constexpr std::size_t portable_group_limit = 256;
constexpr std::size_t least_gpu_local_memory = 16 * kib, usual_local_memory = 32 * kib;

constexpr std::size_t large_group_limit = 1024;
constexpr std::size_t extended_local_memory = 99 * kib, large_local_memory = 224 * kib;

constexpr std::size_t llvmpipe_loop_turns = 65000;
constexpr std::size_t zink_private_bytes = 16 * kib;  // Vulkan refuses such a pipeline, and Zink goes on to use it.
constexpr std::size_t vulkan_groups = 65535;

bool contains(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

template <class Value>
Value device_info(cl_device_id device, cl_device_info name) {
  return info<Value>(clGetDeviceInfo, device, name);
}

std::string device_text(cl_device_id device, cl_device_info name) { return text_info(clGetDeviceInfo, device, name); }

std::size_t device_bytes(cl_device_id device, cl_device_info name) {
  return static_cast<std::size_t>(std::min<cl_ulong>(device_info<cl_ulong>(device, name), SIZE_MAX));
}

std::array<std::size_t, 3> group_extent(cl_device_id device) {
  std::vector<std::size_t> sizes(std::max(3U, device_info<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)), 1);
  check(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes.size() * sizeof sizes[0], sizes.data(), nullptr),
        "an OpenCL query");
  return {sizes[0], sizes[1], sizes[2]};
}

// The widths that a kernel can ask for, or else the one that the device prefers.
std::vector<std::size_t> subgroup_widths(cl_device_id device, const DeviceReport& report) {
  constexpr cl_device_info amd_wavefront_width = 0x4043, preferred_group_multiple = 0x1067;
  if (report.names("cl_intel_required_subgroup_size")) {
    return list_info<std::size_t>(clGetDeviceInfo, device, intel_subgroup_sizes);
  }
  if (report.is_cpu || report.nvidia_sm != 0) return {};
  if (report.names("cl_amd_device_attribute_query")) return {device_info<cl_uint>(device, amd_wavefront_width)};
  if (report.language < 300 || !report.names("cl_khr_subgroup_shuffle")) return {};
  return {device_info<std::size_t>(device, preferred_group_multiple)};
}

std::size_t best_width(const std::vector<std::size_t>& widths) {
  for (const std::size_t width : {16, 32, 8, 64}) {
    if (std::find(widths.begin(), widths.end(), width) != widths.end()) return width;
  }
  return 0;
}

// The extension's first version lacks this query.
bool has_fast_mixed_dot(cl_device_id device) {
  constexpr cl_device_info packed_dot_acceleration = 0x1075;
  constexpr std::size_t mixed_signedness = 2;
  std::array<cl_bool, 6> fast{};
  const cl_int status = clGetDeviceInfo(device, packed_dot_acceleration, sizeof fast, fast.data(), nullptr);
  if (status != CL_INVALID_VALUE) check(status, "an OpenCL query");
  return fast[mixed_signedness] != CL_FALSE;
}

DeviceReport read_report(cl_device_id device) {
  DeviceReport report;
  report.platform = text_info(clGetPlatformInfo, device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM),
                              cl_platform_info{CL_PLATFORM_NAME});
  report.name = device_text(device, CL_DEVICE_NAME);
  report.vendor = device_text(device, CL_DEVICE_VENDOR);
  report.extensions = " " + device_text(device, CL_DEVICE_EXTENSIONS) + " ";
  const std::string version = device_text(device, CL_DEVICE_VERSION);
  report.language = contains(version, "OpenCL 3.") ? 300 : contains(version, "OpenCL 2.") ? 200 : 120;
  // Oclgrind claims every type, and so gets the GPU kernels, which are the ones that can race.
  const auto type = device_info<cl_device_type>(device, CL_DEVICE_TYPE);
  report.is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0 && (type & CL_DEVICE_TYPE_GPU) == 0;
  if (contains(report.platform, "NVIDIA") && report.names("cl_nv_device_attribute_query")) {
    report.nvidia_sm = static_cast<int>(10 * device_info<cl_uint>(device, nv_compute_capability_major) +
                                        device_info<cl_uint>(device, nv_compute_capability_minor));
  }
  report.fast_mixed_dot = report.names("cl_khr_integer_dot_product") && has_fast_mixed_dot(device);
  const std::vector<std::size_t> widths = subgroup_widths(device, report);
  report.subgroup_width = best_width(widths);
  if (report.names("cl_intel_required_subgroup_size") && !widths.empty()) {
    report.least_intel_subgroup = *std::min_element(widths.begin(), widths.end());
  }
  return report;
}

DeviceIdentity identify(const DeviceReport& report, Shape shape) {
  const auto first_word = [&] { return report.name.substr(0, report.name.find_first_of(" :")); };
  if (shape == Shape::cpu && report.is_cpu) return {"cpu", "", report.name};
  if (report.nvidia_sm != 0) return {"nvidia", "sm_" + std::to_string(report.nvidia_sm), report.name};
  if (report.platform == "rusticl") return {"mesa", first_word(), report.name};
  if (contains(report.platform, "AMD")) return {"amd", first_word(), report.name};
  constexpr std::pair<const char*, const char*> vendors[] = {
      {"Intel", "intel"}, {"ARM", "arm"}, {"QUALCOMM", "qualcomm"}, {"Apple", "apple"}};
  for (const auto& [part, vendor] : vendors) {
    if (!report.is_cpu && contains(report.vendor, part)) return {vendor, "", report.name};
  }
  return {"", "", report.name};
}

DeviceFacts standard_facts(cl_device_id device, const DeviceReport& report) {
  if (device_info<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) {
    throw Error(CL_INVALID_DEVICE, "the device is big-endian, and the kernels' packed formats are little-endian");
  }
  DeviceFacts facts;
  facts.compute_units = std::max(1U, device_info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
  facts.max_group_extent = group_extent(device);
  facts.max_group_size = floor_pow2(std::min({device_info<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                              facts.max_group_extent[0], portable_group_limit}));
  facts.local_memory_bytes = facts.promised_local_memory_bytes = device_bytes(device, CL_DEVICE_LOCAL_MEM_SIZE);
  facts.max_buffer_bytes = device_bytes(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  facts.has_f64 = report.names("cl_khr_fp64");
  facts.newest_language = report.language;
  facts.native_subgroup_width = report.subgroup_width;
  if (report.is_cpu) facts.shape = Shape::cpu;
  facts.takes_null_buffers = report.nvidia_sm != 0;  // There each buffer adds half a microsecond to a launch.
  facts.wants_large_buffer_flag = contains(report.platform, "Intel") && !report.is_cpu;
  if (report.platform == "clvk") facts.max_groups_x = vulkan_groups;
  facts.inlines_by_itself = report.platform == "rusticl";
  if (facts.inlines_by_itself && contains(report.name, "zink")) {
    facts.unrolls_no_loop = true;
    facts.fatal_private_bytes = zink_private_bytes;
  }
  // On llvmpipe, rusticl limits every kernel to 32 items and counts its local memory up to twice, yet runs it.
  if (contains(report.name, "llvmpipe")) {
    facts.misreports_kernels = true;
    facts.shape = Shape::gpu;
    facts.max_loop_turns = llvmpipe_loop_turns;
  }
  return facts;
}

std::size_t usable_local_memory(const DeviceFacts& facts) {
  if (facts.has(Capability::large_local_memory)) return large_local_memory;
  return facts.has(Capability::extended_local_memory) ? extended_local_memory : facts.promised_local_memory_bytes;
}

// Also takes back the limits that rested on a capability that is gone.
void keep_only(DeviceFacts& facts, Capabilities capabilities) {
  facts.capabilities = capabilities;
  if (!facts.has(Capability::large_groups)) facts.max_group_size = std::min(facts.max_group_size, portable_group_limit);
  facts.local_memory_bytes = usable_local_memory(facts);
}

void apply_choice(DeviceFacts& facts, std::string_view word) {
  if (word == "portable") {
    keep_only(facts, {});
  } else if (word == "gpu") {
    facts.shape = Shape::gpu;
  } else if (word == "cpu") {
    facts.shape = Shape::cpu;
  } else if (word == "index64") {
    facts.force_index64 = true;
  } else if (word == "sm80") {  // What every card from Ampere on has.
    for (const Capability newer : {Capability::bulk_copy, Capability::large_local_memory, Capability::fast_tf32}) {
      keep_only(facts, without(facts.capabilities, newer));
    }
  } else if (word == "sm75") {
    keep_only(facts, without(facts.capabilities, Capability::mma));
  } else if (word == "local16k") {
    facts.promised_local_memory_bytes = least_gpu_local_memory;
    keep_only(facts, without(facts.capabilities, Capability::extended_local_memory));
  } else if (word == "no_avx512") {
    keep_only(facts, without(facts.capabilities, Capability::avx512));
    if (!has_avx_vnni()) keep_only(facts, without(facts.capabilities, Capability::vnni));
  } else if (word == "no_vnni") {
    keep_only(facts, without(facts.capabilities, Capability::vnni));
  } else if (word != "best" && !word.empty()) {
    throw Error(CL_INVALID_VALUE, "CLPRIM_KERNELS has the word \"" + std::string(word) +
                                      "\"; it takes best, portable, gpu, cpu, index64, sm80, sm75, local16k, no_avx512 "
                                      "and no_vnni, separated by commas");
  }
}

// False if that leaves the CPU shape, which is made of long loops, on a driver that cuts them short.
bool settle_shape(DeviceFacts& facts) {
  if (facts.max_group_size < min_gpu_group || facts.local_memory_bytes < least_gpu_local_memory) {
    facts.shape = Shape::cpu;
  }
  return facts.shape == Shape::gpu || facts.max_loop_turns == 0;
}

}  // namespace

int DeviceFacts::language() const {
  if (newest_language == 120) return newest_language;
  const auto needs_it = [&](const CapabilityRow& row) { return row.needs_newest_language && has(row.name); };
  return std::any_of(capability_table.begin(), capability_table.end(), needs_it) ? newest_language : 120;
}

std::size_t DeviceFacts::subgroup_width() const {
  if (has(Capability::ptx)) return 32;
  const bool native =
      has(Capability::khr_subgroups) || has(Capability::intel_subgroups) || has(Capability::amd_subgroups);
  return native ? native_subgroup_width : 0;
}

DeviceFacts read_device_facts(cl_device_id device, std::string_view choices) {
  const DeviceReport report = read_report(device);
  DeviceFacts facts = standard_facts(device, report);
  facts.capabilities = detect_capabilities(report);
  if (facts.has(Capability::large_groups)) facts.max_group_size = large_group_limit;
  facts.local_memory_bytes = usable_local_memory(facts);
  while (!choices.empty()) {
    const std::size_t end = std::min(choices.find(','), choices.size());
    apply_choice(facts, choices.substr(0, end));
    choices.remove_prefix(std::min(end + 1, choices.size()));
  }
  if (!settle_shape(facts)) {
    throw Error(CL_INVALID_OPERATION, "this driver ends long loops early, so it cannot run the CPU kernels");
  }
  facts.identity = identify(report, facts.shape);
  if (!report.is_cpu) facts.reported_units = facts.compute_units;
  estimate_units(facts, built_in_tuning(facts.identity));
  return facts;
}

void estimate_units(DeviceFacts& facts, const Tuning& tuning) {
  if (facts.reported_units == 1) facts.compute_units = tuning.assumed_units;
  if (facts.reported_units > 1) facts.compute_units = ceil_div(facts.reported_units, tuning.reported_per_unit);
}

bool fall_back(DeviceFacts& facts) {
  if (facts.capabilities.none()) {
    // Some compilers refuse a kernel that has too much local memory.
    if (facts.shape == Shape::cpu || facts.local_memory_bytes >= usual_local_memory) return false;
    facts.shape = Shape::cpu;
    return settle_shape(facts);
  }
  keep_only(facts, without_most_advanced(facts.capabilities));
  return true;
}

bool shrink_groups(DeviceFacts& facts, std::size_t size) {
  const std::size_t refused = std::min(size, facts.max_group_size);
  if (refused <= 1) return false;
  facts.max_group_size = floor_pow2(refused - 1);
  return settle_shape(facts);
}

}  // namespace clprim::detail
