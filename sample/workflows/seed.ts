import { randomUUID } from 'node:crypto';
import type { INestApplication } from '@nestjs/common';
import { DataSource } from 'typeorm';
import { Organization, User, Workspace } from './accounts/accounts.entities.js';
import { ApiTokensService } from './auth/api-tokens.service.js';
import { SCOPES, type Caller } from './auth/caller.js';
import { Connection, Webhook } from './integrations/integrations.entities.js';
import { hashPassword } from './login/password.js';
import { Run, RunStatus, RunStep } from './runs/runs.entities.js';
import { Workflow } from './workflows/workflow.entity.js';

/** Fills a new workspace, and gives its owner with a password and an API token of every scope. */
export async function seedWorkspace(
  app: INestApplication,
  name: string,
): Promise<{ owner: Caller; apiToken: string; email: string; password: string }> {
  const { manager } = app.get(DataSource);
  const domain = `${name.toLowerCase()}.example`;

  const organization = await manager.save(Organization, { name: `${name} Ltd` });
  const { id: workspaceId } = await manager.save(Workspace, {
    name,
    organization,
    runLimit: 100,
    runsUsed: 3,
  });
  const email = `owner@${domain}`;
  const password = randomUUID();
  const passwordHash = await hashPassword(password);
  const { id: userId } = await manager.save(User, { email, passwordHash, workspaceId });

  await manager.insert(Connection, [
    {
      workspaceId,
      provider: 'billing',
      name: `${name} invoices`,
      status: 'active',
      credentials: randomUUID(),
    },
    { workspaceId, provider: 'chat', name: `${name} channel`, status: 'active', credentials: randomUUID() },
    { workspaceId, provider: 'crm', name: `${name} contacts`, status: 'expired', credentials: randomUUID() },
  ]);
  const url = `https://${domain}/hooks/runs`;
  await manager.insert(Webhook, { workspaceId, url, events: ['run.failed'], signingSecret: randomUUID() });

  const fetchInvoices = { name: 'Fetch overdue invoices', provider: 'billing' };
  const post = { name: 'Post a summary', provider: 'chat' };
  const addWorkflow = (title: string, enabled: boolean, steps: Workflow['steps']) =>
    manager.save(Workflow, { workspaceId, name: `${name}: ${title}`, enabled, steps });
  await addWorkflow('quarterly report', false, [fetchInvoices]);
  await addWorkflow('sync contacts', true, [{ name: 'Read contacts', provider: 'crm' }, post]);
  const { id: workflowId } = await addWorkflow('chase invoices', true, [fetchInvoices, post]);

  for (const status of [RunStatus.Succeeded, RunStatus.Failed, RunStatus.Succeeded]) {
    const key = { idempotencyKey: randomUUID(), request: JSON.stringify({ workflowId }) };
    const { id: runId } = await manager.save(Run, { ...key, workspaceId, userId, workflowId, status });
    await manager.insert(RunStep, [
      { runId, name: fetchInvoices.name, status: RunStatus.Succeeded, payload: `account=${randomUUID()}` },
      { runId, name: post.name, status, payload: `session=${randomUUID()}` },
    ]);
  }

  const owner = { userId, workspaceId, scopes: [...SCOPES] };
  const { token } = await app.get(ApiTokensService).issue(owner, `${name} owner`, owner.scopes);
  return { owner, apiToken: token, email, password };
}
