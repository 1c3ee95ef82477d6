/* What `muster check` found, in the order found. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum finding_level { FINDING_OK, FINDING_NOTE, FINDING_WARNING, FINDING_ERROR };

struct findings;

struct findings *findings_create(void);
void findings_destroy(struct findings *findings); /* Accepts NULL. */
typedef struct findings owned_findings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_findings, findings_destroy)

/* `check` is a static word, such as "permissions". */
void findings_add(struct findings *findings, enum finding_level level, const char *check, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
guint findings_count(const struct findings *findings, enum finding_level level);

void findings_append_table(GString *out, const struct findings *findings);
void findings_append_json(GString *out, const struct findings *findings);
