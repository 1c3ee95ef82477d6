/* Objects for tests, from YAML. */
#pragma once

#include "api/decode.h"
#include "model/resource.h"

/* As the API server would send it, or with `as_manifest` as a user wrote it. It lasts as long as the arena. */
const void *decode_yaml(struct arena *arena, bool as_manifest, const char *format, ...) G_GNUC_PRINTF(3, 4);
char *amounts_text(amounts list); /* "cpu=1 memory=2Gi". The caller frees it. */
