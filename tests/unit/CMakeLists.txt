# Each test_*.c is a cmocka program; support/ holds what they share.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC muster_library PkgConfig::CMOCKA)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} test_support)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # GLib's slice allocator would hide leaks and overruns from the sanitizers.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "G_SLICE=always-malloc;G_DEBUG=fatal-criticals")
endforeach()
