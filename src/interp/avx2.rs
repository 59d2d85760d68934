//! The few AVX2 instructions that the portable vectors cannot express.

use fearless_simd::prelude::*;
use fearless_simd::{Avx2, kernel, u32x8};
use std::arch::x86_64::*;

kernel! {
    /// The high words of the lanes' products with `factor`, with lanes exchanged as by [`swap_middles`].
    #[inline(always)]
    pub fn high_products(simd: Avx2, words: u32x8<Avx2>, factor: u32) -> u32x8<Avx2> {
        let (words, factor): (__m256i, _) = (words.into(), _mm256_set1_epi32(factor as i32));
        let even = _mm256_castsi256_ps(_mm256_mul_epu32(words, factor));
        let odd = _mm256_castsi256_ps(_mm256_mul_epu32(_mm256_srli_epi64::<32>(words), factor));
        _mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(even, odd)).simd_into(simd)
    }
}

kernel! {
    /// Exchanges the second and the third of every four lanes.
    #[inline(always)]
    pub fn swap_middles(simd: Avx2, words: u32x8<Avx2>) -> u32x8<Avx2> {
        _mm256_shuffle_epi32::<0b11_01_10_00>(words.into()).simd_into(simd)
    }
}

kernel! {
    /// Transposes the low halves of four vectors, and likewise their high halves. The second and the fourth
    /// have their lanes exchanged as by [`swap_middles`].
    #[inline(always)]
    pub fn transpose_halves(simd: Avx2, vectors: [u32x8<Avx2>; 4]) -> [u32x8<Avx2>; 4] {
        let (a, b) = (_mm256_castsi256_ps(vectors[0].into()), _mm256_castsi256_ps(vectors[1].into()));
        let (c, d) = (_mm256_castsi256_ps(vectors[2].into()), _mm256_castsi256_ps(vectors[3].into()));
        let (early_ab, late_ab) = (_mm256_shuffle_ps::<0b10_00_01_00>(a, b), _mm256_shuffle_ps::<0b11_01_11_10>(a, b));
        let (early_cd, late_cd) = (_mm256_shuffle_ps::<0b10_00_01_00>(c, d), _mm256_shuffle_ps::<0b11_01_11_10>(c, d));
        [
            _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(early_ab, early_cd)).simd_into(simd),
            _mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(early_ab, early_cd)).simd_into(simd),
            _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(late_ab, late_cd)).simd_into(simd),
            _mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(late_ab, late_cd)).simd_into(simd),
        ]
    }
}

kernel! {
    /// `table[index % 16]` for each of `indices`. If `is_short`, the table's second half is not needed.
    pub fn look_up(simd: Avx2, table: &[u32; 16], is_short: bool, indices: &[u32], words: &mut [u32]) {
        let low: __m256i = u32x8::from_slice(simd, &table[..8]).into();
        let high: __m256i = u32x8::from_slice(simd, &table[8..]).into();
        for (out, index) in words.as_chunks_mut().0.iter_mut().zip(indices.as_chunks().0) {
            let index: __m256i = u32x8::load_array_ref(simd, index).into();
            let mut found = _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(low, index));
            if !is_short {
                let later = _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(high, index));
                found = _mm256_blendv_ps(found, later, _mm256_castsi256_ps(_mm256_slli_epi32::<28>(index)));
            }
            let found: u32x8<Avx2> = _mm256_castps_si256(found).simd_into(simd);
            found.store_array(out);
        }
    }
}
