//! The calls of cuBLAS and cuBLASLt.

use crate::cuda::calls::calls;

calls! { p;
}
