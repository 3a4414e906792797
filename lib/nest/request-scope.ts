import { type ContextId, REQUEST } from '@nestjs/core';
import { type Awaitable, cached } from '../utils/values.js';
import { allProviders, type NestApp, type Provided } from './nest-app.js';
import { claimContextId, contextIdOf, dependenciesOf, loadScoped, type Wrapper } from './nest-internals.js';

const stateHoldersByApp = new WeakMap<NestApp, Set<unknown>>();

function readsRequest(wrapper: Wrapper, seen = new Set<Wrapper>()): boolean {
  if (seen.has(wrapper) || wrapper.isDependencyTreeStatic()) return false;
  seen.add(wrapper);
  return (
    wrapper.token === REQUEST || dependenciesOf(wrapper).some((dependency) => readsRequest(dependency, seen))
  );
}

/** The tokens of request-scoped providers that never see `REQUEST`, such as a tenant holder that middleware fills. */
function stateHolders(app: NestApp): Set<unknown> {
  const scoped = allProviders(app).filter((wrapper) => !wrapper.isDependencyTreeStatic());
  const tokens = new Set(scoped.map((wrapper) => wrapper.token));
  for (const wrapper of scoped)
    if (wrapper.isTransient || readsRequest(wrapper)) tokens.delete(wrapper.token);
  return tokens;
}

/** Builds scoped providers for one request, as Nest's router does. Nothing happens until one is needed. */
export class RequestScope {
  private contextId?: ContextId;

  /** `endpointRequest` is given if `request` is a proxy of it (see `argumentsView`), which needs its own `REQUEST`. */
  constructor(
    private readonly app: NestApp,
    private readonly request: object,
    private readonly durable: boolean,
    private readonly endpointRequest?: object,
  ) {}

  get<Source extends Provided<object>>(source: Source): Awaitable<NonNullable<Source['instance']>> {
    return source.wrapper ? loadScoped(source.wrapper, this.open()) : source.instance;
  }

  /** Gives the request its context id, by which the app's own code resolves scoped providers. */
  open(): ContextId {
    return (this.contextId ??= this.createContextId());
  }

  private createContextId(): ContextId {
    const { id, isNew } = claimContextId(this.request, !this.endpointRequest);
    if (!isNew) return id;
    const value = this.durable && id.getParent ? id.payload : Object.assign(this.request, id.payload);
    this.app.moduleRef.registerRequestByContextId(value, id);
    const outer = this.endpointRequest && contextIdOf(this.endpointRequest);
    if (outer) this.shareStateHolders(id, outer);
    return id;
  }

  /** Makes the method use the same instances that the endpoint's middleware and authentication have filled. */
  private shareStateHolders(id: ContextId, outer: ContextId): void {
    const shared = cached(stateHoldersByApp, this.app, stateHolders);
    const ownParent = id.getParent?.bind(id);
    const getParent: ContextId['getParent'] = (info) =>
      shared.has(info.token) ? (outer.getParent?.(info) ?? outer) : (ownParent?.(info) ?? id);
    id.getParent = getParent;
  }
}
