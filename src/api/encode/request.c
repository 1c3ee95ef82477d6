#include "api/encode/request.h"

void api_request_clear(struct api_request *request)
{
    g_free(request->path);
    g_free(request->body);
    *request = (struct api_request){0};
}
