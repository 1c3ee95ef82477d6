/* A gang dialect: one API for saying which pods start together. Each has a file in this folder; CONTRIBUTING.md
 * says where it is listed. The core does not know one from another. */
#pragma once

#include "api/decode/specs.h"
#include "api/encode/condition.h"
#include "api/syntax/kind.h"
#include "model/pod.h"

#define GROUP_READY_MESSAGE "pod group is ready"

/* A group's status as the server has it: the dialect_data of its spec. Each dialect fills what it has. */
struct stored_status {
    const char *phase; /* Never NULL. */
    int64_t running, succeeded, failed;
    struct condition condition;  /* The one that says whether the gang is scheduled. */
    struct condition disruption; /* DisruptionTarget. */
    bool has_stale_condition;
    const char *foreign_conditions; /* Other writers' conditions as JSON, with commas between, or NULL. */
    const char *occupied_by, *owning_job;
    const struct made_group *made; /* NULL unless the group controller made the group. */
};

/* Beside get, list and watch, which Muster needs of every dialect's groups. */
enum dialect_permission {
    NEEDS_PATCH = 1, /* Its groups. */
    NEEDS_STATUS_PATCH = 2,
    WANTS_PATCH = 4, /* Its groups, but only to store credit, which can be done without. */
};

struct dialect {
    struct api_kind kind;
    int precedence;       /* Where a pod names groups of several dialects, the lowest wins. From 0, each once. */
    unsigned permissions; /* enum dialect_permission */

    /* What a pod joins by, which snapshots must keep: a field of its spec, or annotations up to a NULL. Each may be
     * NULL. */
    const char *pod_field;
    const char *const *pod_annotations;
    /* The fields of a group's spec that are read, up to a NULL. NULL if every field is either read or refused. */
    const char *const *group_fields;

    /* The group that a pod names in this dialect's way; zeroed if it names none. `field` is its pod_field. */
    struct membership (*read_membership)(struct reader *reader, struct json field);
    void (*read_group)(struct reader *reader, struct group_spec *group, struct stored_status *stored);
    /* As encode_group_status. NULL if the dialect has no status. */
    bool (*encode_status)(struct api_request *request, const struct api_served *served, const struct group_spec *group,
                          const struct group_status *status, int64_t now_ms);
    /* As group_status_note_reply, or NULL. */
    void (*note_reply)(struct api_served *served, const struct group_spec *group, struct json reply);
};

extern const struct dialect volcano_dialect, coscheduling_dialect, workload_dialect, native_dialect;
extern const struct dialect *const dialects[DIALECT_COUNT];

spec_reader read_group;
struct membership dialect_read_membership(struct reader *reader, int precedence); /* Of the pod that is being read. */
/* As api_object_path. */
char *group_path(const struct group_spec *group, const struct api_served *served, const char *subresource);

amounts read_min_resources(struct reader *reader, struct json map); /* Without quota-style keys or zeros. */
uint32_t read_min_member(struct reader *reader, struct json value);
/* The quorum of a native policy, `gang` or `basic`. */
uint32_t read_native_policy(struct reader *reader, struct json parent, const char *key);

/* The phase and the three counts, for the dialects that have them. */
void stored_status_read_counts(struct reader *reader, struct stored_status *stored);
bool stored_status_has_counts(const struct stored_status *stored, const char *phase, const struct group_status *status);
/* A merge patch with those written, and "status" still open. */
struct json_writer status_begin_patch(const struct group_spec *group, const char *phase,
                                      const struct group_status *status);
void status_end_patch(struct api_request *request, struct json_writer *writer, const struct api_served *served,
                      const struct group_spec *group);

/* Its quorum is bound, or was when its members began to end. */
static inline bool group_has_started(const struct group_status *status)
{
    return status->phase == PHASE_RUNNING || status->phase == PHASE_COMPLETING || status->phase == PHASE_COMPLETED;
}
