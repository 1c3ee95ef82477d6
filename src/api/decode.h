/* Turns one Kubernetes object into its spec. A bad field never fails the call: it sets the spec's `problem`, and the
 * rest is read as far as it can be. */
#pragma once

#include "api/decode/decoder.h"
#include "api/kinds.h"
#include "json/json.h"

/* `value` need not state its kind, and may be of any of the kind's versions. Nothing of it is borrowed. The caller
 * releases the result with object_release. NULL only if it has no name. */
struct object *decode_object(const struct decoder *decoder, const struct api_kind *kind, struct json value);
/* The same under another name, unless that is NULL: for an object that has only a generateName. */
struct object *decode_object_as(const struct decoder *decoder, const struct api_kind *kind, struct json value,
                                const char *name);
