/* The answers under /data/ that the page of `muster ui` asks for. Their form is private to that page. */
#pragma once

#include "cli/background.h"
#include "cli/source.h"
#include "live/server.h"

/* It borrows all of these. */
struct ui_data {
    struct source *source;
    const struct source_flags *flags;
    struct background *remedies, *usage;
};

/* False if the exchange's path is none of them. */
bool ui_data_answer(const struct ui_data *data, struct exchange *exchange);
