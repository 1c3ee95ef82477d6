/* The kinds of Kubernetes object that Muster reads. */
#pragma once

#include "api/syntax/kind.h"

enum { API_KIND_COUNT = OBJECT_ATTACHMENT + DIALECT_COUNT };

const struct api_kind *api_kind_at(size_t index); /* Below API_KIND_COUNT. */
size_t api_kind_index(const struct api_kind *kind);

const struct api_kind *api_kind_find(const char *api_version, const char *kind); /* NULL if Muster does not read it. */
const struct api_kind *api_kind_of(const struct object *object);                 /* By kind and dialect; never NULL. */

/* See api_object_path. */
char *object_path(const struct object *object, const struct api_served *served, const char *subresource);
