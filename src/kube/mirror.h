/* Remembers which objects of one kind exist, and turns lists and watch streams into changes. It does no I/O, and keeps
 * of each object only its identity and version. */
#pragma once

#include "json/json.h"

struct kube_mirror;

struct kube_identity {
    const char *namespace; /* Empty for a kind that has none. */
    const char *name, *uid, *resource_version;
};

/* The arguments last for the call. An object made again under its old name is first deleted. */
struct kube_mirror_hooks {
    void (*on_put)(const struct kube_identity *identity, struct json object, void *data);
    void (*on_delete)(const struct kube_identity *identity, void *data);
    void *data;
};

struct kube_mirror *kube_mirror_create(const struct kube_mirror_hooks *hooks);
void kube_mirror_destroy(struct kube_mirror *mirror); /* Accepts NULL. Reports no deletions. */

/* Items that have changed are reported as they come. At the end, those that the list lacked are deleted, in the order
 * of their names; a list that is never ended deletes nothing. */
void kube_mirror_begin_list(struct kube_mirror *mirror);
void kube_mirror_put(struct kube_mirror *mirror, struct json object);
void kube_mirror_end_list(struct kube_mirror *mirror, const char *resource_version);

/* Applies the whole events in `received` and erases them. Returns 0, or where the stream cannot go on, an HTTP code
 * and the error: that of an ERROR event, or 500 for what cannot be read. */
int kube_mirror_read_events(struct kube_mirror *mirror, GString *received, GError **error);

const char *kube_mirror_version(const struct kube_mirror *mirror); /* Where a watch resumes. */
/* The identity lasts until the mirror next changes. */
bool kube_mirror_find(struct kube_mirror *mirror, const char *namespace, const char *name,
                      struct kube_identity *identity);
