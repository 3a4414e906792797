import { replaceCredential } from '../../auth/act-as.js';
import { type Caller, permissionsOfUser } from '../../auth/caller.js';
import type { ServerRuntime } from '../../call/operation.js';
import type { GuardStep } from '../../enhancers/guards.js';
import type { Channel } from '../../http/channel.js';
import type { QueuedCall } from '../task-record.js';

/** Loads the task's user, and gives the request their credential. Returns undefined for a user who no longer exists. */
export async function workerCaller(
  { options, app, gate }: ServerRuntime,
  channel: Channel,
  { callerId, permissions }: QueuedCall,
): Promise<Caller | undefined> {
  if (callerId === undefined) return {};
  const user = await options.taskRunner!.userOf(callerId, app.moduleRef);
  if (!user) return undefined;
  channel.request.user = user;
  const { actAs } = gate.auth;
  const ownHeaders = actAs && replaceCredential(channel, await actAs(user, app.moduleRef));
  return { user, ownHeaders, bounds: true, granted: permissions };
}

/** Takes from the caller the permissions that their user has lost since the task was queued. */
export function dropLostPermissions(
  { options }: ServerRuntime,
  caller: Caller,
  queued: QueuedCall,
): GuardStep {
  return async ({ request }) => {
    const user = caller.user as { permissions?: unknown } | undefined;
    // A user as the database has it may say nothing of permissions, which came in a token.
    if (!user || (!options.permissionsOf && user.permissions === undefined)) return true;
    const held = await permissionsOfUser(options, user, request);
    caller.granted = queued.permissions.filter(
      (name) => held.includes(name) || !queued.userPermissions.includes(name),
    );
    return true;
  };
}
