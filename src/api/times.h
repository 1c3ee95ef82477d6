#pragma once

#include "api/syntax/times.h"
