import { HttpException } from '@nestjs/common';

/** Runs one of the app's lookups. A thrown `HttpException` with one of these statuses means that it found no user. */
export async function orNobody<T>(lookup: () => T, statuses = [401, 404]): Promise<Awaited<T> | undefined> {
  try {
    return await lookup();
  } catch (error) {
    if (error instanceof HttpException && statuses.includes(error.getStatus())) return undefined;
    throw error;
  }
}
