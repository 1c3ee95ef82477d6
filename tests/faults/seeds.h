/* What the simulations share: their flags, and how they print counts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Changes only those that are given. If a flag is wrong, it says so. */
bool read_seed_flags(int argc, char **argv, int *first, int *seeds, int *only);
bool print_count(const char *name, uint64_t count); /* Returns whether it is above 0. */
