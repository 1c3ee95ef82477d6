/* A cluster and a placer without the core around them, and short ways to fill the cluster. */
#pragma once

#include "sched/place/place.h"

#define GIB (INT64_C(1) << 30)
#define SCENE_NAMESPACE "default"
#define HOSTNAME "kubernetes.io/hostname"

struct scene {
    struct policy policy;
    struct cluster *cluster;
    struct placer *placer;
    struct arena *arena; /* Of requests and texts. */
};

struct scene *scene_create(void);
void scene_destroy(struct scene *scene);
typedef struct scene owned_scene;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_scene, scene_destroy)

void scene_put(struct scene *scene, void *spec);                                   /* And releases it. */
void scene_load(struct scene *scene, const char *format, ...) G_GNUC_PRINTF(2, 3); /* YAML, which must be sound. */

/* Asks for the group's waiting members, in their order of arrival, as the core would. */
struct place_request scene_request(struct scene *scene, const char *group);
void scene_commit(struct scene *scene, const struct placement *placement); /* The members take their room. */

struct size {
    int64_t cpu_milli, memory, gpus;
};

/* Drafts for the caller to add to. Labels are written "app=web,tier=2". A node is labelled with its name too. */
labels draft_labels(struct arena *arena, const char *text);
struct selector draft_selector(struct arena *arena, const char *text);
struct node_selector draft_node_selector(struct arena *arena, const char *text);
struct affinity_term draft_term(struct arena *arena, const char *selector, const char *topology_key);
struct node_spec *draft_node(const char *name, struct size size, const char *label_text);
struct shape *draft_shape(struct size size);
const struct shape *scene_seal(struct scene *scene, struct shape *draft); /* The scene holds it. */
/* A NULL group makes it a gang of one. */
struct pod_spec *draft_pod(const char *name, const char *group, const struct shape *shape, const char *label_text);
struct group_spec *draft_group(const char *name, uint32_t min_member);
