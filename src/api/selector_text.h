/* Label selectors as kubectl's --selector spells them: "pool=gpu,zone in (a,b),!spot". */
#pragma once

#include "model/selector.h"

/* The result lies in the arena. An empty text selects everything. */
bool selector_text_parse(struct arena *arena, const char *text, requirements *all, GError **error);
void selector_text_append(GString *out, requirements all); /* Which selector_text_parse reads back. */
