# The choice of device, which examples, tests and benchmarks share.
add_library(clprim_pick_device INTERFACE)
target_include_directories(clprim_pick_device INTERFACE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(clprim_pick_device INTERFACE $<TARGET_NAME_IF_EXISTS:OpenCL::HeadersCpp>)
