#include "berth/sim/workload.hpp"
