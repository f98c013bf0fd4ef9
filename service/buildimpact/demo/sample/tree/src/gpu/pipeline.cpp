#include "gpu/pipeline.h"

const char* gpu_pipeline_name() { return "gpu/pipeline"; }
