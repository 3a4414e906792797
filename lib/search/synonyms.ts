import { cached } from '../utils/values.js';
import { termsOf } from './terms.js';

/** How much a match counts, by term. The word that was asked for counts 1. */
export type Alternatives = Map<string, number>;

const WRITES = `
  create add new make insert
  update edit change modify patch set alter adjust rename replace
  delete remove destroy erase drop discard purge trash`;

/** Route handlers are named with these, whatever the app is about. */
const ACTIONS = `${WRITES}
  get fetch retrieve read show view display see lookup find
  list all browse enumerate index
  search find lookup look query discover locate filter`;

const LOGINS = `
  login signin authenticate
  logout signout
  register signup`;

/** Words that are often, but not always, used for one another. */
const RELATED = `
  get tell give obtain check
  list show get find many
  one single detail specific id
  create register generate
  delete clear
  cancel abort revoke stop terminate
  start begin launch run execute trigger initiate
  enable activate
  disable deactivate suspend block ban
  restore recover undo revert
  copy duplicate clone
  move transfer relocate
  send submit post deliver dispatch
  upload import attach
  download export
  approve accept confirm
  reject decline deny
  verify validate check confirm
  calculate compute estimate
  convert transform translate
  count total number
  login signin authenticate auth
  logout signout
  register signup
  book reserve reservation
  buy purchase order checkout
  pay payment charge
  rent rental hire lease
  price cost fee fare rate
  money cash fund amount
  invoice bill receipt
  discount coupon voucher promo
  user account member person people profile
  customer client
  employee staff worker
  organization org company business
  team group
  permission role access privilege
  settings configuration config preference option
  info information detail
  status state health
  stats statistics metrics analytics
  history log audit activity
  latest recent newest current last
  error failure exception fault
  issue ticket bug problem
  task todo job
  message chat text sms
  email mail
  notification alert notify reminder alarm
  comment reply note
  review rating feedback
  tag label
  category type kind genre
  file document doc attachment
  folder directory
  image picture photo pic avatar
  movie film cinema
  song music track tune
  article post story news
  product item goods
  inventory stock
  shop store
  shipment shipping delivery parcel package
  appointment meeting schedule calendar
  location place address
  trip travel journey
  car vehicle auto automobile
  taxi cab ride
  flight fly plane airline
  hotel accommodation lodging
  house home apartment property
  restaurant dine eatery
  food meal dish eat
  weather forecast temperature
  doctor physician
  repository repo
  database db
  application app
  website site web internet online
  url link`;

function readGroups(): Map<string, Alternatives> {
  const table = new Map<string, Alternatives>();
  const read = (groups: string, weight: number): void => {
    for (const group of groups.split('\n').map(termsOf)) {
      for (const term of group)
        for (const other of group)
          cached(table, term, () => new Map()).set(other, other === term ? 1 : weight);
    }
  };
  read(RELATED, 0.45);
  read(ACTIONS + LOGINS, 0.7);
  return table;
}

const SYNONYMS = readGroups();

export const ACTION_TERMS = new Set(termsOf(ACTIONS));
export const WRITE_TERMS = new Set(termsOf(`${WRITES} buy book reserve send cancel`));

export const synonymsOf = (term: string): Alternatives => SYNONYMS.get(term) ?? new Map([[term, 1]]);
