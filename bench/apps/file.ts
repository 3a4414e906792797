import { createHash } from 'node:crypto';

export const FILE_BYTES = 3_000_000;

/** Bytes that look random, and are the same in every process. */
export const newFile = () => createHash('shake128', { outputLength: FILE_BYTES }).update('file').digest();
