import { Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import { pipeOf, planOf, send } from './plans.js';

class Card {
  @v.Length(4, 4) number: string;
}
class Transfer {
  @v.IsString() iban: string;
}
const subTypes = [
  { name: 'card', value: Card },
  { name: 'transfer', value: Transfer },
];
const Payment = () => Type(() => Object, { discriminator: { property: 'kind', subTypes } });
const Decoded = () => Transform(({ value }) => JSON.parse(value));

describe('the rules of a nested class', () => {
  it('hold for a variant that a transform only decodes', async () => {
    class Order {
      @v.ValidateNested() @Payment() @Decoded() payment: Card | Transfer;
    }
    expect(await send(Order, { payment: { kind: 'card', number: '1' } })).toMatch(/^payment.number must be/);
    expect((await send(Order, { payment: { kind: 'card', number: '1234' } })).payment).toBeInstanceOf(Card);
  });

  it('hold for the variants in a Map', async () => {
    class Wallet {
      @v.ValidateNested({ each: true }) @Payment() ways: Map<string, Card | Transfer>;
    }
    Reflect.defineMetadata('design:type', Map, Wallet.prototype, 'ways');
    Payment()(Wallet.prototype, 'ways');
    const ways = (number: string) => ({ ways: { main: { kind: 'card', number } } });
    expect(await send(Wallet, ways('1'))).toMatch(/^ways.main.number must be/);
    expect((await send(Wallet, ways('1234'))).ways.get('main')).toBeInstanceOf(Card);
  });

  it.each([
    ['a condition', v.ValidateIf((order) => order.paid)],
    ['a transform', Transform(({ value }) => value)],
  ])('are not escaped by a list in place of the object, under %s', async (_, Decorator) => {
    class Order {
      @v.IsBoolean() paid: boolean;
      @v.ValidateNested() @Type(() => Card) @(Decorator as PropertyDecorator) card: Card;
    }
    expect(await send(Order, { paid: true, card: [] })).toBe('card must be an object');
    expect((await send(Order, { paid: true, card: { number: '1234' } })).card).toBeInstanceOf(Card);
  });

  it('are inherited through the prototype alone, as class-validator finds them', async () => {
    class Mixed {
      @v.IsOptional() number: string;
    }
    Object.setPrototypeOf(Mixed.prototype, Card.prototype);
    expect(v.validateSync(Object.assign(new Mixed(), { number: '1' }))).toHaveLength(1);
    expect(await send(Mixed, { number: '1' })).toMatch(/^number must be/);
  });
});

describe('a nested value', () => {
  it('never replaces a function of the instance', async () => {
    class Actor {
      @v.IsString() name: string;
      isAdmin = () => false;
    }
    class Event {
      @v.ValidateNested() @Type((_help) => Actor) actor: object;
    }
    const { actor } = await send(Event, { actor: { name: 'a', isAdmin: true } });
    expect(actor.isAdmin).toEqual(expect.any(Function));
  });

  it('reaches the method in the type that it was judged in, under a pipe with no options', async () => {
    class Range {
      @v.IsBoolean() open: boolean;
      @v.IsDate() from: Date;
      @v.IsString() label: string;
    }
    class Query {
      @v.ValidateNested({ each: true }) @Type(() => Range) ranges: Range[];
    }
    const ranges = [{ open: false, from: '2026-03-04', label: '5' }];
    expect(await send(Query, { ranges }, { source: 'query', pipe: pipeOf() })).toEqual({
      ranges: [{ open: false, from: new Date('2026-03-04'), label: '5' }],
    });
  });
});

describe('@ValidateNested with no class to be found', () => {
  it('is named in a boot warning, unless the app makes the instances itself', () => {
    class Basket {
      @v.ValidateNested({ each: true }) cards: Card[];
    }
    class Order {
      @v.ValidateNested() either: Card | Transfer;
      @v.ValidateNested() basket: Basket;
      @v.ValidateNested({ each: true }) @Type(() => Card) typed: Card[];
      @v.ValidateNested() @Type((_help) => Card) chosen: object;
      @v.ValidateNested() @Payment() payment: Card | Transfer;
      @v.ValidateNested() @Transform(({ value }) => Object.assign(new Card(), value)) built: object;
    }
    expect(planOf(Order).warnings).toEqual([
      expect.stringMatching(
        /^input: @ValidateNested\(\) checks nothing in Order.either, Basket.cards, .*@Type/,
      ),
    ]);
  });
});
