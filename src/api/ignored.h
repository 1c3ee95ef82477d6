/* Finds what an object says that Muster would not act on. */
#pragma once

#include "api/decode.h"

/* `what` is the same for each object that has it: "annotation volcano.sh/revocable-zone". It lasts for the call. */
typedef void ignored_visitor(const char *what, const struct object *object, void *data);

/* `object` was decoded from `value`. Other schedulers' pods have nothing. */
void ignored_find(const struct object *object, struct json value, ignored_visitor *visit, void *data);
