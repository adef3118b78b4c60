//! The calls of cuBLAS and cuBLASLt. A routine's name tells the type of its elements and the width of its integers.

use std::cmp::Ordering::{Greater, Less};

use super::descriptors::Descriptor;
use super::descriptors::Kind::{Layout, Matmul, Preference};
use super::handles::Setting::{AtomicsMode, MathMode, PointerMode, SmCountTarget};
use super::handles::VERSION;
use super::level3::Gemm;
use super::status::reply;
use crate::cuda::api::DRIVER_VERSION;
use crate::cuda::calls::{Reply, calls};

const COMPUTE_32F: u64 = 68;

calls! { p;
    // Handles, versions and statuses
    Context "cublasCreate_v2 cublasLtCreate" (pointer) => reply(p.create_blas(pointer));
    Nothing "cublasDestroy_v2 cublasLtDestroy" (handle) => reply(p.destroy_blas(handle));
    Nothing "cublasGetVersion_v2" (handle, pointer) => reply(p.give(pointer, VERSION));
    Nothing "cublasLtGetVersion" () => Reply::Value(VERSION.into());
    Nothing "cublasGetCudartVersion cublasLtGetCudartVersion" () => Reply::Value(DRIVER_VERSION as u64);
    Nothing "cublasGetProperty cublasLtGetProperty" (property: u32, pointer) =>
        reply(p.give_blas_property(property, pointer));
    Nothing "cublasGetStatusName cublasGetStatusString cublasLtGetStatusName cublasLtGetStatusString" (status: u32) =>
        p.status_text(status);
    Nothing "cublasSetStream_v2" (handle, stream) => reply(p.blas_handle(handle).map(|it| it.stream = stream));
    Nothing "cublasGetStream_v2" (handle, pointer) =>
        reply(p.blas_handle(handle).copied().and_then(|it| Ok(p.give(pointer, it.stream)?)));
    Nothing "cublasSetPointerMode_v2" (handle, value: u32) => reply(p.set_blas(handle, PointerMode, value));
    Nothing "cublasGetPointerMode_v2" (handle, pointer) => reply(p.give_blas_setting(handle, PointerMode, pointer));
    Nothing "cublasSetMathMode" (handle, value: u32) => reply(p.set_blas(handle, MathMode, value));
    Nothing "cublasGetMathMode" (handle, pointer) => reply(p.give_blas_setting(handle, MathMode, pointer));
    Nothing "cublasSetAtomicsMode" (handle, value: u32) => reply(p.set_blas(handle, AtomicsMode, value));
    Nothing "cublasGetAtomicsMode" (handle, pointer) => reply(p.give_blas_setting(handle, AtomicsMode, pointer));
    Nothing "cublasSetSmCountTarget" (handle, value: u32) => reply(p.set_blas(handle, SmCountTarget, value));
    Nothing "cublasGetSmCountTarget" (handle, pointer) => reply(p.give_blas_setting(handle, SmCountTarget, pointer));
    // No workspace is used, and nothing is logged or cached.
    Nothing "cublasSetWorkspace_v2" (handle) => reply(p.blas_handle(handle).map(drop));
    Nothing "cublasLoggerConfigure cublasSetLoggerCallback cublasLtLoggerSetCallback cublasLtLoggerSetFile
        cublasLtLoggerOpenFile cublasLtLoggerSetLevel cublasLtLoggerSetMask cublasLtLoggerForceDisable
        cublasLtHeuristicsCacheSetCapacity" () => Ok(());
    Nothing "cublasGetLoggerCallback cublasLtHeuristicsCacheGetCapacity" (pointer) => reply(p.give(pointer, 0u64));

    // Copies
    Context "cublasSetVector cublasSetVector_64 cublasGetVector cublasGetVector_64" (n, size, x, incx, y, incy) =>
        reply(p.copy_matrix([1, n, size], [x, incx], [y, incy], None));
    Context "cublasSetMatrix cublasSetMatrix_64 cublasGetMatrix cublasGetMatrix_64" (m, n, size, a, lda, b, ldb) =>
        reply(p.copy_matrix([m, n, size], [a, lda], [b, ldb], None));
    Context "cublasSetVectorAsync cublasSetVectorAsync_64 cublasGetVectorAsync cublasGetVectorAsync_64" (n, size, x,
        incx, y, incy, stream) => reply(p.copy_matrix([1, n, size], [x, incx], [y, incy], Some(stream)));
    Context "cublasSetMatrixAsync cublasSetMatrixAsync_64 cublasGetMatrixAsync cublasGetMatrixAsync_64" (m, n, size, a,
        lda, b, ldb, stream) => reply(p.copy_matrix([m, n, size], [a, lda], [b, ldb], Some(stream)));

    // Level 1
    Driver "cublasSaxpy_v2 cublasSaxpy_v2_64 cublasDaxpy_v2 cublasDaxpy_v2_64 cublasCaxpy_v2 cublasCaxpy_v2_64
        cublasZaxpy_v2 cublasZaxpy_v2_64" (handle, n, alpha, x, incx, y, incy) =>
        p.routine(handle, |r| r.axpy(n, alpha, [x, incx], [y, incy]));
    Driver "cublasSscal_v2 cublasSscal_v2_64 cublasDscal_v2 cublasDscal_v2_64 cublasCscal_v2 cublasCscal_v2_64
        cublasZscal_v2 cublasZscal_v2_64" (handle, n, alpha, x, incx) =>
        p.routine(handle, |r| r.scal(n, alpha, [x, incx]));
    Driver "cublasCsscal_v2 cublasCsscal_v2_64 cublasZdscal_v2 cublasZdscal_v2_64" (handle, n, alpha, x, incx) =>
        p.routine(handle, |r| r.with_real_scalars().scal(n, alpha, [x, incx]));
    Driver "cublasScopy_v2 cublasScopy_v2_64 cublasDcopy_v2 cublasDcopy_v2_64 cublasCcopy_v2 cublasCcopy_v2_64
        cublasZcopy_v2 cublasZcopy_v2_64" (handle, n, x, incx, y, incy) =>
        p.routine(handle, |r| r.copy(n, [x, incx], [y, incy]));
    Driver "cublasSswap_v2 cublasSswap_v2_64 cublasDswap_v2 cublasDswap_v2_64 cublasCswap_v2 cublasCswap_v2_64
        cublasZswap_v2 cublasZswap_v2_64" (handle, n, x, incx, y, incy) =>
        p.routine(handle, |r| r.swap(n, [x, incx], [y, incy]));
    Driver "cublasSrot_v2 cublasSrot_v2_64 cublasDrot_v2 cublasDrot_v2_64 cublasCrot_v2 cublasCrot_v2_64 cublasZrot_v2
        cublasZrot_v2_64" (handle, n, x, incx, y, incy, c, s) =>
        p.routine(handle, |r| r.rot(n, [x, incx], [y, incy], c, s));
    Driver "cublasCsrot_v2 cublasCsrot_v2_64 cublasZdrot_v2 cublasZdrot_v2_64" (handle, n, x, incx, y, incy, c, s) =>
        p.routine(handle, |r| r.with_real_scalars().rot(n, [x, incx], [y, incy], c, s));
    Driver "cublasSdot_v2 cublasSdot_v2_64 cublasDdot_v2 cublasDdot_v2_64 cublasCdotu_v2 cublasCdotu_v2_64
        cublasZdotu_v2 cublasZdotu_v2_64 cublasCdotc_v2 cublasCdotc_v2_64 cublasZdotc_v2 cublasZdotc_v2_64" (handle, n,
        x, incx, y, incy, result) => p.routine(handle, |r| r.dot(n, [x, incx], [y, incy], result));
    Driver "cublasSnrm2_v2 cublasSnrm2_v2_64 cublasDnrm2_v2 cublasDnrm2_v2_64 cublasScnrm2_v2 cublasScnrm2_v2_64
        cublasDznrm2_v2 cublasDznrm2_v2_64" (handle, n, x, incx, result) =>
        p.routine(handle, |r| r.nrm2(n, [x, incx], result));
    Driver "cublasSasum_v2 cublasSasum_v2_64 cublasDasum_v2 cublasDasum_v2_64 cublasScasum_v2 cublasScasum_v2_64
        cublasDzasum_v2 cublasDzasum_v2_64" (handle, n, x, incx, result) =>
        p.routine(handle, |r| r.asum(n, [x, incx], result));
    Driver "cublasIsamax_v2 cublasIsamax_v2_64 cublasIdamax_v2 cublasIdamax_v2_64 cublasIcamax_v2 cublasIcamax_v2_64
        cublasIzamax_v2 cublasIzamax_v2_64" (handle, n, x, incx, result) =>
        p.routine(handle, |r| r.extreme(n, [x, incx], result, Greater));
    Driver "cublasIsamin_v2 cublasIsamin_v2_64 cublasIdamin_v2 cublasIdamin_v2_64 cublasIcamin_v2 cublasIcamin_v2_64
        cublasIzamin_v2 cublasIzamin_v2_64" (handle, n, x, incx, result) =>
        p.routine(handle, |r| r.extreme(n, [x, incx], result, Less));
    Driver "cublasAxpyEx cublasAxpyEx_64" (handle, n, alpha, alpha_type, x, x_type, incx, y, y_type, incy, execution) =>
        p.routine(handle, |r| r.typed([x_type, y_type, alpha_type, execution])?.axpy(n, alpha, [x, incx], [y, incy]));
    Driver "cublasScalEx cublasScalEx_64" (handle, n, alpha, alpha_type, x, x_type, incx, execution) =>
        p.routine(handle, |r| r.typed([x_type, x_type, alpha_type, execution])?.scal(n, alpha, [x, incx]));
    Driver "cublasDotEx cublasDotEx_64 cublasDotcEx cublasDotcEx_64" (handle, n, x, x_type, incx, y, y_type, incy,
        result, result_type, execution) =>
        p.routine(handle, |r| r.typed([x_type, y_type, result_type, execution])?.dot(n, [x, incx], [y, incy], result));
    Driver "cublasNrm2Ex cublasNrm2Ex_64" (handle, n, x, x_type, incx, result, result_type, execution) =>
        p.routine(handle, |r| r.typed([x_type, x_type, result_type, execution])?.nrm2(n, [x, incx], result));

    // Level 2
    Driver "cublasSgemv_v2 cublasSgemv_v2_64 cublasDgemv_v2 cublasDgemv_v2_64 cublasCgemv_v2 cublasCgemv_v2_64
        cublasZgemv_v2 cublasZgemv_v2_64" (handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy) =>
        p.routine(handle, |r| r.gemv([trans, m, n, 1], [alpha, beta], [[a, lda, 0], [x, incx, 0], [y, incy, 0]]));
    Driver "cublasSgemvBatched cublasSgemvBatched_64 cublasDgemvBatched cublasDgemvBatched_64 cublasCgemvBatched
        cublasCgemvBatched_64 cublasZgemvBatched cublasZgemvBatched_64" (handle, trans, m, n, alpha, a, lda, x, incx,
        beta, y, incy, count) =>
        p.routine(handle, |r| r.gemv([trans, m, n, count], [alpha, beta], [[a, lda, 0], [x, incx, 0], [y, incy, 0]]));
    Driver "cublasSgemvStridedBatched cublasSgemvStridedBatched_64 cublasDgemvStridedBatched
        cublasDgemvStridedBatched_64 cublasCgemvStridedBatched cublasCgemvStridedBatched_64 cublasZgemvStridedBatched
        cublasZgemvStridedBatched_64" (handle, trans, m, n, alpha, a, lda, a_stride, x, incx, x_stride, beta, y, incy,
        y_stride, count) =>
        p.routine(handle, |r| {
            r.gemv([trans, m, n, count], [alpha, beta], [[a, lda, a_stride], [x, incx, x_stride], [y, incy, y_stride]])
        });
    Driver "cublasSger_v2 cublasSger_v2_64 cublasDger_v2 cublasDger_v2_64 cublasCgeru_v2 cublasCgeru_v2_64
        cublasZgeru_v2 cublasZgeru_v2_64 cublasCgerc_v2 cublasCgerc_v2_64 cublasZgerc_v2 cublasZgerc_v2_64" (handle, m,
        n, alpha, x, incx, y, incy, a, lda) =>
        p.routine(handle, |r| r.ger([m, n], alpha, [[x, incx], [y, incy], [a, lda]]));
    Driver "cublasSsymv_v2 cublasSsymv_v2_64 cublasDsymv_v2 cublasDsymv_v2_64 cublasCsymv_v2 cublasCsymv_v2_64
        cublasZsymv_v2 cublasZsymv_v2_64" (handle, uplo, n, alpha, a, lda, x, incx, beta, y, incy) =>
        p.routine(handle, |r| r.symv(uplo, n, [alpha, beta], [[a, lda], [x, incx], [y, incy]]));
    Driver "cublasStrmv_v2 cublasStrmv_v2_64 cublasDtrmv_v2 cublasDtrmv_v2_64 cublasCtrmv_v2 cublasCtrmv_v2_64
        cublasZtrmv_v2 cublasZtrmv_v2_64" (handle, uplo, trans, diag, n, a, lda, x, incx) =>
        p.routine(handle, |r| r.trmv([uplo, trans, diag], n, [a, lda], [x, incx]));
    Driver "cublasStrsv_v2 cublasStrsv_v2_64 cublasDtrsv_v2 cublasDtrsv_v2_64 cublasCtrsv_v2 cublasCtrsv_v2_64
        cublasZtrsv_v2 cublasZtrsv_v2_64" (handle, uplo, trans, diag, n, a, lda, x, incx) =>
        p.routine(handle, |r| r.trsv([uplo, trans, diag], n, [a, lda], [x, incx]));

    // Level 3
    Driver "cublasSgemm_v2 cublasSgemm_v2_64 cublasDgemm_v2 cublasDgemm_v2_64 cublasCgemm_v2 cublasCgemm_v2_64
        cublasZgemm_v2 cublasZgemm_v2_64 cublasHgemm cublasHgemm_64 cublasCgemm3m cublasCgemm3m_64 cublasZgemm3m
        cublasZgemm3m_64" (handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) =>
        p.routine(handle, |r| {
            let operands = [[a, lda, 0], [b, ldb, 0], [c, ldc, 0]];
            r.gemm(Gemm { trans: [transa, transb], sizes: [m, n, k, 1], factors: [alpha, beta], operands })
        });
    Driver "cublasHgemmBatched cublasHgemmBatched_64 cublasSgemmBatched cublasSgemmBatched_64 cublasDgemmBatched
        cublasDgemmBatched_64 cublasCgemmBatched cublasCgemmBatched_64 cublasZgemmBatched
        cublasZgemmBatched_64" (handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count) =>
        p.routine(handle, |r| {
            let operands = [[a, lda, 0], [b, ldb, 0], [c, ldc, 0]];
            r.gemm(Gemm { trans: [transa, transb], sizes: [m, n, k, count], factors: [alpha, beta], operands })
        });
    Driver "cublasHgemmStridedBatched cublasHgemmStridedBatched_64 cublasSgemmStridedBatched
        cublasSgemmStridedBatched_64 cublasDgemmStridedBatched cublasDgemmStridedBatched_64 cublasCgemmStridedBatched
        cublasCgemmStridedBatched_64 cublasZgemmStridedBatched cublasZgemmStridedBatched_64" (handle, transa, transb, m,
        n, k, alpha, a, lda, a_stride, b, ldb, b_stride, beta, c, ldc, c_stride, count) =>
        p.routine(handle, |r| {
            let operands = [[a, lda, a_stride], [b, ldb, b_stride], [c, ldc, c_stride]];
            r.gemm(Gemm { trans: [transa, transb], sizes: [m, n, k, count], factors: [alpha, beta], operands })
        });
    Driver "cublasSgemmEx cublasSgemmEx_64 cublasCgemmEx cublasCgemmEx_64" (handle, transa, transb, m, n, k, alpha, a,
        a_type, lda, b, b_type, ldb, beta, c, c_type, ldc) =>
        p.routine(handle, |r| {
            let operands = [[a, lda, 0], [b, ldb, 0], [c, ldc, 0]];
            let gemm = Gemm { trans: [transa, transb], sizes: [m, n, k, 1], factors: [alpha, beta], operands };
            r.gemm_ex(gemm, [a_type, b_type, c_type, COMPUTE_32F])
        });
    Driver "cublasGemmEx cublasGemmEx_64" (handle, transa, transb, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta,
        c, c_type, ldc, compute) =>
        p.routine(handle, |r| {
            let operands = [[a, lda, 0], [b, ldb, 0], [c, ldc, 0]];
            let gemm = Gemm { trans: [transa, transb], sizes: [m, n, k, 1], factors: [alpha, beta], operands };
            r.gemm_ex(gemm, [a_type, b_type, c_type, compute])
        });
    Driver "cublasGemmBatchedEx cublasGemmBatchedEx_64" (handle, transa, transb, m, n, k, alpha, a, a_type, lda, b,
        b_type, ldb, beta, c, c_type, ldc, count, compute) =>
        p.routine(handle, |r| {
            let operands = [[a, lda, 0], [b, ldb, 0], [c, ldc, 0]];
            let gemm = Gemm { trans: [transa, transb], sizes: [m, n, k, count], factors: [alpha, beta], operands };
            r.gemm_ex(gemm, [a_type, b_type, c_type, compute])
        });
    Driver "cublasGemmStridedBatchedEx cublasGemmStridedBatchedEx_64" (handle, transa, transb, m, n, k, alpha, a,
        a_type, lda, a_stride, b, b_type, ldb, b_stride, beta, c, c_type, ldc, c_stride, count, compute) =>
        p.routine(handle, |r| {
            let operands = [[a, lda, a_stride], [b, ldb, b_stride], [c, ldc, c_stride]];
            let gemm = Gemm { trans: [transa, transb], sizes: [m, n, k, count], factors: [alpha, beta], operands };
            r.gemm_ex(gemm, [a_type, b_type, c_type, compute])
        });
    Driver "cublasSsyrk_v2 cublasSsyrk_v2_64 cublasDsyrk_v2 cublasDsyrk_v2_64 cublasCsyrk_v2 cublasCsyrk_v2_64
        cublasZsyrk_v2 cublasZsyrk_v2_64" (handle, uplo, trans, n, k, alpha, a, lda, beta, c, ldc) =>
        p.routine(handle, |r| r.syrk([uplo, trans, n, k], [alpha, beta], [[a, lda], [c, ldc]]));
    Driver "cublasSsymm_v2 cublasSsymm_v2_64 cublasDsymm_v2 cublasDsymm_v2_64 cublasCsymm_v2 cublasCsymm_v2_64
        cublasZsymm_v2 cublasZsymm_v2_64" (handle, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc) =>
        p.routine(handle, |r| r.symm([side, uplo, m, n], [alpha, beta], [[a, lda], [b, ldb], [c, ldc]]));
    Driver "cublasStrmm_v2 cublasStrmm_v2_64 cublasDtrmm_v2 cublasDtrmm_v2_64 cublasCtrmm_v2 cublasCtrmm_v2_64
        cublasZtrmm_v2 cublasZtrmm_v2_64" (handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, c, ldc) =>
        p.routine(handle, |r| r.trmm([side, uplo, trans, diag], [m, n], alpha, [[a, lda], [b, ldb], [c, ldc]]));
    Driver "cublasStrsm_v2 cublasStrsm_v2_64 cublasDtrsm_v2 cublasDtrsm_v2_64 cublasCtrsm_v2 cublasCtrsm_v2_64
        cublasZtrsm_v2 cublasZtrsm_v2_64" (handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb) =>
        p.routine(handle, |r| r.trsm([side, uplo, trans, diag], [m, n, 1], alpha, [[a, lda], [b, ldb]]));
    Driver "cublasStrsmBatched cublasStrsmBatched_64 cublasDtrsmBatched cublasDtrsmBatched_64 cublasCtrsmBatched
        cublasCtrsmBatched_64 cublasZtrsmBatched cublasZtrsmBatched_64" (handle, side, uplo, trans, diag, m, n, alpha,
        a, lda, b, ldb, count) =>
        p.routine(handle, |r| r.trsm([side, uplo, trans, diag], [m, n, count], alpha, [[a, lda], [b, ldb]]));
    Driver "cublasSgeam cublasSgeam_64 cublasDgeam cublasDgeam_64 cublasCgeam cublasCgeam_64 cublasZgeam
        cublasZgeam_64" (handle, transa, transb, m, n, alpha, a, lda, beta, b, ldb, c, ldc) =>
        p.routine(handle, |r| r.geam([transa, transb, m, n], [alpha, beta], [[a, lda], [b, ldb], [c, ldc]]));
    Driver "cublasSdgmm cublasSdgmm_64 cublasDdgmm cublasDdgmm_64 cublasCdgmm cublasCdgmm_64 cublasZdgmm
        cublasZdgmm_64" (handle, side, m, n, a, lda, x, incx, c, ldc) =>
        p.routine(handle, |r| r.dgmm([side, m, n], [[a, lda], [x, incx], [c, ldc]]));

    // cuBLASLt
    Nothing "cublasLtMatmulDescCreate" (pointer, compute, scale) =>
        reply(p.create_descriptor(pointer, Descriptor::matmul(compute, scale)));
    Nothing "cublasLtMatmulDescInit_internal" (address, bytes, compute, scale) =>
        reply(p.place_descriptor(address, Descriptor::matmul(compute, scale)));
    Nothing "cublasLtMatmulDescDestroy" (handle) => reply(p.destroy_descriptor(Matmul, handle));
    Nothing "cublasLtMatmulDescSetAttribute" (handle, number: u32, pointer, bytes) =>
        reply(p.set_descriptor(Matmul, handle, number, [pointer, bytes]));
    Nothing "cublasLtMatmulDescGetAttribute" (handle, number: u32, pointer, bytes, written) =>
        reply(p.give_of_descriptor(Matmul, handle, number, [pointer, bytes, written]));
    Nothing "cublasLtMatrixLayoutCreate" (pointer, element, rows, columns, leading) =>
        reply(p.create_descriptor(pointer, Descriptor::layout(element, rows, columns, leading)));
    Nothing "cublasLtMatrixLayoutInit_internal" (address, bytes, element, rows, columns, leading) =>
        reply(p.place_descriptor(address, Descriptor::layout(element, rows, columns, leading)));
    Nothing "cublasLtMatrixLayoutDestroy" (handle) => reply(p.destroy_descriptor(Layout, handle));
    Nothing "cublasLtMatrixLayoutSetAttribute" (handle, number: u32, pointer, bytes) =>
        reply(p.set_descriptor(Layout, handle, number, [pointer, bytes]));
    Nothing "cublasLtMatrixLayoutGetAttribute" (handle, number: u32, pointer, bytes, written) =>
        reply(p.give_of_descriptor(Layout, handle, number, [pointer, bytes, written]));
    Nothing "cublasLtMatmulPreferenceCreate" (pointer) =>
        reply(p.create_descriptor(pointer, Descriptor::new(Preference, &[])));
    Nothing "cublasLtMatmulPreferenceInit_internal" (address, bytes) =>
        reply(p.place_descriptor(address, Descriptor::new(Preference, &[])));
    Nothing "cublasLtMatmulPreferenceDestroy" (handle) => reply(p.destroy_descriptor(Preference, handle));
    Nothing "cublasLtMatmulPreferenceSetAttribute" (handle, number: u32, pointer, bytes) =>
        reply(p.set_descriptor(Preference, handle, number, [pointer, bytes]));
    Nothing "cublasLtMatmulPreferenceGetAttribute" (handle, number: u32, pointer, bytes, written) =>
        reply(p.give_of_descriptor(Preference, handle, number, [pointer, bytes, written]));
    Driver "cublasLtMatmulAlgoGetHeuristic" (handle, matmul, a, b, c, d, preference, wanted: i32, results, count) =>
        p.routine(handle, |r| r.heuristic(matmul, [a, b, c, d], wanted, [results, count]));
    Driver "cublasLtMatmulAlgoCheck" (handle, matmul, a, b, c, d, algorithm, result) =>
        p.routine(handle, |r| r.give_algorithm(matmul, [a, b, c, d], result));
    Driver "cublasLtMatmul" (handle, matmul, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout, algorithm,
        workspace, workspace_bytes, stream) =>
        p.routine(handle, |r| {
            r.matmul(matmul, [alpha, beta], [[a, a_layout], [b, b_layout], [c, c_layout], [d, d_layout]], stream)
        });
}
