# The installed package. It names no absolute path, so the prefix may be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/clprim)

install(TARGETS clprim EXPORT clprimTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/clprim TYPE INCLUDE)
install(EXPORT clprimTargets NAMESPACE clprim:: DESTINATION ${package_dir})

# Source compatibility holds for good, so any newer version serves.
write_basic_package_version_file(clprimConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/clprimConfig.cmake ${CMAKE_CURRENT_LIST_DIR}/find_opencl.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/clprimConfigVersion.cmake
        DESTINATION ${package_dir})

include(${CMAKE_CURRENT_LIST_DIR}/c_users.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/cpack.cmake)
endif()
