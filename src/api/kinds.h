/* The kinds of Kubernetes object that Muster reads. */
#pragma once

#include "api/syntax/kind.h"

enum { API_KIND_COUNT = OBJECT_KIND_COUNT + DIALECT_COUNT - 1 };

const struct api_kind *api_kind_at(size_t index); /* Below API_KIND_COUNT. */
size_t api_kind_index(const struct api_kind *kind);

bool api_kind_is(const struct api_kind *kind, const char *api_version, const char *name);
const struct api_kind *api_kind_find(const char *api_version, const char *kind); /* NULL if Muster does not read it. */
const struct api_kind *api_kind_of(const struct object *object);                 /* By kind and dialect; never NULL. */

/* Not among those, since on a cluster a controller makes the claims. A template is decoded as the claim that it makes.
 */
extern const struct api_kind claim_template_kind;

/* See api_object_path. */
char *object_path(const struct object *object, const struct api_served *served, const char *subresource);
