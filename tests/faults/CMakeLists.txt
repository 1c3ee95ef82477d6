# The core against a model API server and seeded faults. README.md says how to run more seeds, or one.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(faults ${sources})
target_link_libraries(faults muster_library)
add_test(NAME faults COMMAND faults)
set_tests_properties(faults PROPERTIES ENVIRONMENT "G_SLICE=always-malloc;G_DEBUG=fatal-criticals")

# The same for the writes to resource claims, which have a world of their own.
file(GLOB device_sources CONFIGURE_DEPENDS devices/*.c)
add_executable(device_faults ${device_sources} seeds.c)
target_link_libraries(device_faults test_support)
add_test(NAME device_faults COMMAND device_faults)
set_tests_properties(device_faults PROPERTIES ENVIRONMENT "G_SLICE=always-malloc;G_DEBUG=fatal-criticals")
