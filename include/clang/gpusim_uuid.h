// A device's identifier, which the runtime and the driver share.
#pragma once

struct CUuuid_st { char bytes[16]; };
