/* The user's terminal: its colours, and Ctrl-C. */
#pragma once

#include "report/page.h"

/* A page for standard output: coloured only on a terminal. */
struct page page_for_stdout(GString *out);
/* Runs the main loop until *stopped is set, which SIGINT and SIGTERM do too. */
void loop_until_stopped(bool *stopped);
