/* How far the planned starts of a replay were from the real ones. */
#pragma once

#include "sim/outcome.h"

/* What one plan said of one waiting job. Instants count from the first submission. */
struct forecast_sample {
    uint32_t job;
    int64_t made_ms, start_ms; /* The start is NEVER if it was unknown. */
    bool is_guess;
};

/* Sets the outcome's `forecasts` from those samples whose job has run. */
void forecasts_summarise(struct outcome *outcome, const GArray *samples);
