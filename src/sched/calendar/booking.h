/* The part of the calendar that reports see too. */
#pragma once

#include "model/time.h"

struct booking {
    int64_t start_ms, end_ms;          /* NEVER if unknown. */
    bool start_is_guess, end_is_guess; /* It rests on a run time that was not declared. */
};

#define NO_BOOKING ((struct booking){NEVER, NEVER})
