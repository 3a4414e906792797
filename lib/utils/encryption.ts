import { createCipheriv, createDecipheriv, hash, randomBytes } from 'node:crypto';

// Stored records are encrypted with these, so the format must not change.

const [IV_BYTES, TAG_BYTES] = [12, 16];

/** `secret` must be long and random, since it is only hashed into the key. */
export function encrypt(text: string, secret: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv('aes-256-gcm', hash('sha256', secret, 'buffer'), iv);
  return Buffer.concat([iv, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

/** Throws if the text was altered, or encrypted with another secret. */
export function decrypt(encrypted: string, secret: string): string {
  const bytes = Buffer.from(encrypted, 'base64');
  const decipher = createDecipheriv(
    'aes-256-gcm',
    hash('sha256', secret, 'buffer'),
    bytes.subarray(0, IV_BYTES),
  );
  decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
  const text = decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)).toString();
  decipher.final();
  return text;
}
