/* Label selectors and node selectors. */
#pragma once

#include "api/decode/reader.h"

extern const char *const requirement_operator_names[]; /* By enum requirement_operator. */

/* Leaves room for `spare` more requirements. One that cannot be read is a problem, and matches nothing. */
struct selector read_selector(struct reader *reader, struct json value, uint32_t spare);
requirements read_label_map(struct reader *reader, struct json map); /* Such as a pod's nodeSelector. */
/* Appends "key <op> (value)" to a list that has room. The symbols must be held by the arena. */
void requirements_add(struct arena *arena, requirements *all, enum requirement_operator op, struct label label);

struct node_term read_node_term(struct reader *reader, struct json value);
struct node_selector read_node_selector(struct reader *reader, struct json value);
