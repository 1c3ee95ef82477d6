# Each bench_*.c is a program that prints its own table, and `make bench` runs them all. support/ holds what they share.
add_custom_target(benchmarks)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
file(GLOB programs CONFIGURE_DEPENDS bench_*.c)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source} ${support})
    target_include_directories(${name} PRIVATE .)
    target_link_libraries(${name} test_support)
    target_compile_definitions(${name} PRIVATE MUSTER_PROGRAM="$<TARGET_FILE:muster>")
    add_dependencies(${name} muster)
    add_dependencies(benchmarks ${name})
    # At tiny sizes, to show that it still runs.
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "MUSTER_BENCH_QUICK=1;G_SLICE=always-malloc")
endforeach()

# These need a trace that is not ours to ship, so they are run by hand.
foreach(name openb openb_shares)
    add_executable(${name} ${name}.c support/openb.c)
    target_include_directories(${name} PRIVATE .)
    target_link_libraries(${name} test_support)
endforeach()
