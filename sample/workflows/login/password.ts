import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';

export async function hashPassword(
  password: string,
  salt = randomBytes(16).toString('hex'),
): Promise<string> {
  const key = (await promisify(scrypt)(password, salt, 32)) as Buffer;
  return `${salt}:${key.toString('hex')}`;
}

/** Takes as long without a stored hash as with one, so that the time does not tell who has an account. */
export async function isPassword(password: string, stored: string | undefined): Promise<boolean> {
  const hashed = await hashPassword(password, stored?.split(':')[0]);
  return stored !== undefined && timingSafeEqual(Buffer.from(hashed), Buffer.from(stored));
}
