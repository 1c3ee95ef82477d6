/* What the runs of one job have in common. */
#pragma once

#include <glib.h>

/* Appends the name without the parts that controllers and scripts generate: "train-28391040-x7k2p" gives "train". */
void job_name_append_stem(GString *out, const char *name);
