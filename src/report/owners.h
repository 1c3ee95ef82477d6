/* Finds gangs by what their owners submitted. */
#pragma once

#include "model/cluster.h"

/* Whether the word is plainly a kind of owner, as kubectl takes it: "job", "deploy", "pytorchjobs.kubeflow.org". */
bool owners_is_kind(const char *word);
/* The gangs of the owners of that name, by their own names. A NULL namespace or kind is any. The caller frees the
 * array, which may be empty. */
GPtrArray *owners_find_gangs(const struct cluster *cluster, const char *namespace, const char *kind, const char *name);
