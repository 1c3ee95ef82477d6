#pragma once

#include "api/encode.h"
#include "api/encode/body.h"
