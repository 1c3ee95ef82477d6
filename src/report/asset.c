#include "report/asset.h"

#include <string.h>

const char *asset_text(const char *name)
{
    for (const struct asset *asset = assets; asset->name; asset++)
        if (strcmp(asset->name, name) == 0)
            return asset->text;
    return NULL;
}
